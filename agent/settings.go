package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
)

func (s *Session) config() config.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// settings returns the user's settings, with the agent's options on top.
func (a *Agent) settings() (config.Settings, error) {
	s, err := config.Load(a.dirs)
	if err != nil {
		return s, kindError{ErrSettings, err}
	}
	s.Digest = "own" + s.Digest
	return a.overridden(s), nil
}

// overridden puts the agent's options on top, which no file outweighs.
func (a *Agent) overridden(s config.Settings) config.Settings {
	own, t := a.opts.Tasks, &s.Tasks
	t.YieldAfter, t.TTL, t.Timeout = cmp.Or(own.YieldAfter, t.YieldAfter), cmp.Or(own.TTL, t.TTL), max(cmp.Or(own.Timeout, t.Timeout), 0)
	t.PollInterval, t.MaxPollInterval = cmp.Or(own.PollInterval, t.PollInterval), cmp.Or(own.MaxPollInterval, t.MaxPollInterval)
	s.Model = cmp.Or(a.opts.Model, s.Model)
	return s
}

// discover asks local servers for their models, in the background. It needs s.mu.
func (s *Session) discover() {
	s.generation++
	settings, generation := s.settings, s.generation
	names := model.Discoverable(settings, false)
	if s.discovering = len(names) > 0 && !s.closing; !s.discovering {
		return
	}
	s.work.Go(func() {
		settings = model.Discover(s.life, settings, names)
		s.locked(func() {
			if generation == s.generation {
				s.settings, s.discovering = settings, false
				s.dropModel()
				s.wake()
			}
		})
		s.announce()
	})
}

// checkSettings refuses to work on defaults if the file was never good: they could
// send a prompt where the user did not mean it to go. It needs s.mu.
func (s *Session) checkSettings() error {
	if s.settingsErr != nil {
		s.reload()
		s.servers.Start()
	}
	return s.settingsErr
}

// modelRef needs s.mu.
func (s *Session) modelRef() (string, error) {
	if ref := s.state.Settings[modelOption]; ref != "" {
		return ref, nil
	}
	return model.Default(s.settings)
}

// openModel needs s.mu.
func (s *Session) openModel(ctx context.Context) (*model.Model, error) {
	if s.model != nil {
		return s.model, nil
	}
	ref, err := s.modelRef()
	if err == nil {
		s.model, err = model.Open(ctx, s.settings, ref)
	}
	return s.model, err
}

// dropModel needs s.mu.
func (s *Session) dropModel() {
	if s.model != nil {
		s.model.Close()
		s.model = nil
	}
}

// Ready returns nil if a new session would have a model to ask, and else says
// what to set. It sends nothing.
func (a *Agent) Ready(ctx context.Context) error {
	settings, err := a.settings()
	if err != nil {
		return err
	}
	ref, err := model.Default(model.Discover(ctx, settings, model.Discoverable(settings, false)))
	if err != nil {
		return err
	}
	m, err := model.Open(ctx, settings, ref)
	if err == nil {
		m.Close()
	}
	return err
}

// Logout removes the keys that `belay login` stored for these providers, or for
// all. Keys in the environment or the settings stay.
func (a *Agent) Logout(ctx context.Context, providers ...string) (err error) {
	settings, _ := config.Load(a.dirs) // the built-in providers are known anyway
	known := model.Names(settings)
	if len(providers) == 0 {
		providers = known
	}
	for _, name := range providers {
		if key := model.KeyName(name); a.dirs.Secrets().Has(key) {
			err = errors.Join(err, a.dirs.Secrets().Set(ctx, key, ""))
		} else if !slices.Contains(known, name) { // a slip must not pass for a logout
			err = errors.Join(err, kindError{ErrInvalid, fmt.Errorf("there is no provider %q; use one of %s", name, strings.Join(known, ", "))})
		}
	}
	for _, s := range a.openSessions() {
		s.locked(s.dropModel)
		s.announce()
	}
	return err
}
