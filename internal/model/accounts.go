package model

import (
	"errors"
	"sync"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/fault"
)

// refusedKeys has each providerKey that was refused at its last use in this process.
var refusedKeys sync.Map

type providerKey struct{ address, key string }

func (m *Model) providerKey() providerKey {
	if m.provider.plan != nil {
		return providerKey{m.provider.BaseURL, m.provider.plan.loginID}
	}
	return providerKey{m.provider.BaseURL, m.provider.APIKey}
}

// noteKeyOutcome takes the outcome of a request.
func (m *Model) noteKeyOutcome(err error) {
	if errors.Is(err, fault.ErrWrongKey) {
		refusedKeys.Store(m.providerKey(), true)
	} else if err == nil {
		refusedKeys.Delete(m.providerKey())
	}
}

// KeyRefused reports whether the provider has refused the model's key, the last time that it was used.
func (m *Model) KeyRefused() bool {
	_, refused := refusedKeys.Load(m.providerKey())
	return refused
}

// HasCredentials is false for a server that belay asks without any.
func (m *Model) HasCredentials() bool {
	return m.provider.APIKey != "" || m.provider.Type == config.Bedrock || m.provider.plan != nil
}

// An Account is a provider for which a key is set, or a ChatGPT plan.
type Account struct {
	Provider string
	// Source says where the key is set.
	Source string
	IsPlan bool
}

// Accounts lists the providers with a key or a log-in. It does not open the keyring.
func Accounts(s config.Settings) (accounts []Account) {
	for _, name := range Names(s) {
		if p, err := resolve(s, name); err == nil && (p.APIKey != "" || p.plan != nil || s.Secrets.Has(KeyName(name))) {
			accounts = append(accounts, Account{name, p.keySource, p.plan != nil})
		}
	}
	return accounts
}
