package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
)

// An Option is a choice that a user can make for one session.
type Option struct {
	// ID is "model", "effort", "mode" or "background".
	ID, Name string
	Value    string
	// Choices is empty for a switch, whose value is "true" or "false".
	Choices []Choice
}

// A Choice is one value of an [Option].
type Choice struct {
	Value, Name, Description string
	// Group is the provider of a model.
	Group string
}

const (
	modelOption      = "model"
	modeOption       = "mode"
	effortOption     = "effort"
	backgroundOption = "background"
)

// Options returns the session's options as they stand.
func (s *Session) Options() []Option {
	s.mu.Lock()
	defer s.mu.Unlock()
	mode := Option{ID: modeOption, Name: "Mode", Value: string(s.mode())}
	for _, m := range s.modes() {
		mode.Choices = append(mode.Choices, Choice{Value: string(m), Name: strings.ToUpper(string(m[:1])) + string(m[1:]), Description: describeMode(m)})
	}
	background := Option{ID: backgroundOption, Name: "Slow calls go to the background", Value: cmp.Or(s.state.Settings[backgroundOption], "true")}
	ref, err := s.modelRef()
	if err != nil {
		return []Option{mode, background}
	}
	models := Option{ID: modelOption, Name: "Model", Value: ref}
	for _, c := range model.Choices(s.settings) {
		models.Choices = append(models.Choices, Choice{Value: c.Ref, Name: c.Name, Group: c.Provider})
	}
	if !slices.ContainsFunc(models.Choices, func(c Choice) bool { return c.Value == ref }) {
		models.Choices = append(models.Choices, Choice{Value: ref, Name: ref, Group: strings.Split(ref, "/")[0]})
	}
	effort := Option{ID: effortOption, Name: "Reasoning effort", Value: model.DefaultEffort}
	for _, level := range s.efforts() {
		if effort.Choices = append(effort.Choices, Choice{Value: level, Name: level}); level == s.state.Settings[effortOption] {
			effort.Value = level
		}
	}
	if len(effort.Choices) == 1 {
		return []Option{models, mode, background}
	}
	return []Option{models, mode, effort, background}
}

// efforts needs s.mu.
func (s *Session) efforts() []string {
	ref, _ := s.modelRef()
	known, _ := model.Describe(s.settings, ref) // then it has none
	return append([]string{model.DefaultEffort}, known.Efforts...)
}

// SetOption changes an option, from the next request or call on. The model may
// be any "provider/model" of a known provider. While a project's file waits for
// the user's trust it may bring the provider, so the next turn judges the model.
func (s *Session) SetOption(ctx context.Context, id, value string) error {
	defer s.announce()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return ErrClosed
	}
	if err := s.checkSettings(); err != nil {
		return err
	}
	undecided := len(s.sources.untrusted) > 0
	switch id {
	case modelOption:
		m, err := model.Open(ctx, s.settings, value)
		if err != nil && (!undecided || !strings.Contains(value, "/")) {
			return kindError{ErrInvalid, err}
		}
		s.dropModel()
		s.model = m
	case effortOption:
		if efforts := s.efforts(); !slices.Contains(efforts, value) && (!undecided || len(efforts) > 1) {
			return kindError{ErrInvalid, fmt.Errorf("this model's efforts are %v, not %q", efforts, value)}
		}
	case backgroundOption:
		if value != "true" && value != "false" {
			return kindError{ErrInvalid, fmt.Errorf("the option %s is true or false, not %q", id, value)}
		}
	case modeOption:
		if !slices.Contains(s.modes(), permission.Mode(value)) {
			return kindError{ErrInvalid, fmt.Errorf("the modes are %v, not %q; full needs --mode full, or mode: full in the settings", s.modes(), value)}
		}
		defer s.warnOfSandbox()
	default:
		return kindError{ErrInvalid, fmt.Errorf("there is no option %q", id)}
	}
	return s.commit(session.Setting{Name: id, Value: value})
}
