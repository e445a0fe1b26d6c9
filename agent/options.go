package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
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

// An option's ID is the name of its setting in the log.
const (
	modelOption      = conversation.ModelSetting
	effortOption     = conversation.EffortSetting
	modeOption       = consent.ModeSetting
	backgroundOption = calls.BackgroundSetting
)

// Options returns the session's options as they stand.
func (s *Session) Options() []Option {
	e := s.engine
	chosen := journal.Get(e.Journal, func(tx *journal.Tx) map[string]string { return maps.Clone(tx.State.Settings) })
	mode := Option{ID: modeOption, Name: "Mode", Value: string(e.Scope.Grants.Mode())}
	for _, m := range e.Scope.Grants.Modes() {
		mode.Choices = append(mode.Choices, Choice{Value: string(m), Name: strings.ToUpper(string(m[:1])) + string(m[1:]), Description: describeMode(m)})
	}
	background := Option{ID: backgroundOption, Name: "Slow calls go to the background", Value: cmp.Or(chosen[backgroundOption], "true")}
	ref, err := e.Conversation.Models.Chosen()
	if err != nil {
		return []Option{mode, background}
	}
	models := Option{ID: modelOption, Name: "Model", Value: ref}
	for _, c := range model.Choices(e.Scope.Settings()) {
		models.Choices = append(models.Choices, Choice{Value: c.Ref, Name: c.Name, Group: c.Provider})
	}
	if !slices.ContainsFunc(models.Choices, func(c Choice) bool { return c.Value == ref }) {
		models.Choices = append(models.Choices, Choice{Value: ref, Name: ref, Group: strings.Split(ref, "/")[0]})
	}
	effort := Option{ID: effortOption, Name: "Reasoning effort", Value: model.DefaultEffort}
	for _, level := range efforts(e) {
		if effort.Choices = append(effort.Choices, Choice{Value: level, Name: level}); level == chosen[effortOption] {
			effort.Value = level
		}
	}
	if len(effort.Choices) == 1 {
		return []Option{models, mode, background}
	}
	return []Option{models, mode, effort, background}
}

func efforts(e *engine.Engine) []string {
	ref, _ := e.Conversation.Models.Chosen()
	known, _ := model.Describe(e.Scope.Settings(), ref) // then it has none
	return append([]string{model.DefaultEffort}, known.Efforts...)
}

func describeMode(m permission.Mode) string {
	if m == permission.Auto && !confine.Offered() {
		return consent.NoSandbox
	}
	return map[permission.Mode]string{
		permission.Plan: "Read only, until you approve a plan",
		permission.Ask:  "Ask before edits and commands",
		permission.Edit: "Edits in the project are free; ask before commands",
		permission.Auto: "Edits are free, and so are commands inside the sandbox",
		permission.Full: "Nothing is asked, and there is no sandbox",
	}[m]
}

// SetOption changes an option, from the next request or call on. The model may
// be any "provider/model" of a known provider. While a project's file waits for
// the user's trust it may bring the provider, so the next turn judges the model.
func (s *Session) SetOption(ctx context.Context, id, value string) error {
	e := s.engine
	if journal.Get(e.Journal, e.Turns.Closed) {
		return ErrClosed
	}
	if err := e.CheckSettings(); err != nil {
		return err
	}
	if err := checkOption(ctx, e, id, value); err != nil {
		return err
	}
	err := e.Journal.Commit(session.Setting{Name: id, Value: value})
	if id == modeOption {
		e.Scope.Grants.WarnOfSandbox()
	}
	e.Front.Peek().CatchUp(ctx)
	e.Front.Announce()
	return err
}

func checkOption(ctx context.Context, e *engine.Engine, id, value string) error {
	undecided := len(e.Scope.Untrusted()) > 0
	switch id {
	case modelOption:
		if _, err := e.Conversation.Models.OpenRef(ctx, value); err != nil && (!undecided || !strings.Contains(value, "/")) {
			return fault.Of(ErrInvalid, err)
		}
	case effortOption:
		if levels := efforts(e); !slices.Contains(levels, value) && (!undecided || len(levels) > 1) {
			return fault.Invalid("this model's efforts are %v, not %q", levels, value)
		}
	case backgroundOption:
		if value != "true" && value != "false" {
			return fault.Invalid("the option %s is true or false, not %q", id, value)
		}
	case modeOption:
		if modes := e.Scope.Grants.Modes(); !slices.Contains(modes, permission.Mode(value)) {
			return fault.Invalid("the modes are %v, not %q; full needs --mode full, or mode: full in the settings", modes, value)
		}
	default:
		return fault.Invalid("there is no option %q", id)
	}
	return nil
}
