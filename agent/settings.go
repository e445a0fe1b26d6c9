package agent

import (
	"context"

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
	}
	s.servers.Use(s.agent.entries(s.settings, s.dir, s.editors))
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
	ref, err := model.Default(settings)
	if err != nil {
		return err
	}
	m, err := model.Open(ctx, settings, ref)
	if err == nil {
		m.Close()
	}
	return err
}
