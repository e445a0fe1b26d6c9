package agent

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func (s *Session) config() config.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

// loadSettings needs s.mu.
func (s *Session) loadSettings() {
	settings, err := config.Load(s.agent.dirs)
	if err != nil {
		if s.settingsErr == nil || s.settingsErr.Error() != err.Error() {
			s.record(session.Notice{Level: session.LevelWarning, Text: err.Error()})
		}
		s.settingsErr = kindError{ErrSettings, err}
	} else {
		s.settings, s.settingsErr = settings, nil
		s.dropModel()
		s.discover()
	}
	s.servers.Use(s.agent.entries(s.settings, s.dir, s.editors))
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

// checkSettings refuses to work on defaults while the file is broken: they could
// send a prompt where the user did not mean it to go. It needs s.mu.
func (s *Session) checkSettings() error {
	if s.settingsErr != nil {
		s.loadSettings()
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
	settings, err := config.Load(a.dirs)
	if err != nil {
		return kindError{ErrSettings, err}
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
	if len(providers) == 0 {
		settings, _ := config.Load(a.dirs) // the built-in providers are known anyway
		providers = model.Names(settings)
	}
	for _, name := range providers {
		if key := model.KeyName(name); a.dirs.Secrets().Has(key) {
			err = errors.Join(err, a.dirs.Secrets().Set(ctx, key, ""))
		}
	}
	for _, s := range a.openSessions() {
		s.locked(s.dropModel)
		s.announce()
	}
	return err
}
