package engine

import (
	"cmp"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/fault"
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
