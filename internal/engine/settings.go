package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/model"
)

// settings returns the user's settings, with the registry's options on top.
func (reg *Registry) settings() (config.Settings, error) {
	if reg.live.isClosed() {
		return config.Settings{}, fault.ErrClosed
	}
	s, err := environment.UserSettings(reg.dirs)
	return reg.opts.override(s), err
}

// override puts the options on top, which no file overrides.
func (o Options) override(s config.Settings) config.Settings {
	own, t := o.Tasks, &s.Tasks
	t.YieldAfter, t.TTL, t.Timeout = cmp.Or(own.YieldAfter, t.YieldAfter), cmp.Or(own.TTL, t.TTL), max(cmp.Or(own.Timeout, t.Timeout), 0)
	t.PollInterval, t.MaxPollInterval = cmp.Or(own.PollInterval, t.PollInterval), cmp.Or(own.MaxPollInterval, t.MaxPollInterval)
	s.Model = cmp.Or(o.Model, s.Model)
	return s
}

// Logout removes the keys that `belay login` stored for these providers, or for
// all. Keys in the environment or the settings stay.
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
	for _, e := range reg.live.all() {
		e.scope.Env.KeysChanged()
		e.front.NotifyChanged()
	}
	return err
}
