package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/login"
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

// Logout removes the keys and the log-in that `belay login` stored for these providers, or for
// all. Keys in the environment or the settings stay. If the error is [login.ErrNotRevoked], all is removed.
func (reg *Registry) Logout(ctx context.Context, providers ...string) (err error) {
	if reg.live.isClosed() {
		return fault.ErrClosed
	}
	settings, _ := config.Load(reg.dirs) // the built-in providers are known anyway
	known := model.Names(settings)
	if len(providers) == 0 {
		providers = known
	}
	for _, name := range providers {
		if key := model.KeyName(name); reg.dirs.Secrets().Has(key) {
			err = errors.Join(err, reg.dirs.Secrets().Set(ctx, key, ""))
		} else if !slices.Contains(known, name) { // a typo must not pass for a logout
			err = errors.Join(err, fault.Invalid("there is no provider %q; use one of %s", name, strings.Join(known, ", ")))
		}
	}
	if plan := (login.Plan{Secrets: reg.dirs.Secrets()}); slices.Contains(providers, config.ChatGPT) && plan.Exists() {
		if failed := plan.Logout(ctx); err == nil || !errors.Is(failed, login.ErrNotRevoked) {
			err = errors.Join(err, failed)
		}
	}
	for _, e := range reg.live.all() {
		e.scope.Env.KeysChanged()
		e.front.NotifyChanged()
	}
	return err
}
