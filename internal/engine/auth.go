package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
)

// Ready returns nil if a new session would have a model to ask, and else says
// what to set. It sends nothing.
func (reg *Registry) Ready(ctx context.Context) error {
	settings, err := reg.settings()
	if err != nil {
		return err
	}
	m, err := openDefault(ctx, settings)
	if err == nil {
		m.Close()
	}
	return err
}

func openDefault(ctx context.Context, settings config.Settings) (*model.Model, error) {
	ref, err := model.Default(model.Discover(ctx, settings, model.Discoverable(settings, false)))
	if err != nil {
		return nil, err
	}
	return model.Open(ctx, settings, ref)
}

// An AuthState says whether the user must log in before a new session can work. Its values are ACP's.
type AuthState string

// The states.
const (
	Authenticated   AuthState = "authenticated"
	Unauthenticated AuthState = "unauthenticated" // there is no key, or the provider has refused it
	AuthNotRequired AuthState = "not_required"
	AuthUnknown     AuthState = "unknown"
)

// An Account is a provider with a key. Active is set for that of the default model.
type Account struct {
	model.Account
	Active bool
}

// AuthStatus asks no provider whether a key is valid.
func (reg *Registry) AuthStatus(ctx context.Context) (state AuthState, accounts []Account) {
	settings, err := reg.settings()
	if err != nil {
		return AuthUnknown, nil
	}
	m, err := openDefault(ctx, settings)
	for _, a := range model.Accounts(settings) {
		accounts = append(accounts, Account{a, err == nil && strings.HasPrefix(m.Ref(), a.Provider+"/")})
	}
	if errors.Is(err, model.ErrNoKey) {
		return Unauthenticated, accounts
	} else if err != nil {
		return AuthUnknown, accounts
	}
	defer m.Close()
	switch {
	case m.KeyRefused():
		return Unauthenticated, accounts
	case m.HasCredentials():
		return Authenticated, accounts
	}
	return AuthNotRequired, accounts
}
