package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/session"
)

// An option's ID is the name of its setting in the log.
const (
	modelOption      = conversation.ModelSetting
	effortOption     = conversation.EffortSetting
	modeOption       = consent.ModeSetting
	backgroundOption = calls.BackgroundSetting
	// budgetOption can be set, but is in no menu.
	budgetOption = fold.BudgetSetting
)

// maxBudget is in US dollars.
const maxBudget = 1_000_000

// Options returns the session's options as they stand.
func (s *Session) Options() []session.Option {
	e := s.engine
	chosen := journal.Get(e.journal, func(tx *journal.Tx) map[string]string { return maps.Clone(tx.State.Settings) })
	mode := session.Option{ID: modeOption, Name: "Mode", Value: string(e.scope.Grants.Mode())}
	for _, m := range e.scope.Grants.Modes() {
		mode.Choices = append(mode.Choices, session.Choice{Value: string(m), Name: strings.ToUpper(string(m[:1])) + string(m[1:]), Description: describeMode(m)})
	}
	background := session.Option{ID: backgroundOption, Name: "Slow calls go to the background", Value: cmp.Or(chosen[backgroundOption], "true")}
	ref, err := e.conversation.Models.Chosen()
	if err != nil {
		return []session.Option{mode, background}
	}
	models := session.Option{ID: modelOption, Name: "Model", Value: ref}
	for _, c := range model.Menu(e.scope.Settings()) {
		models.Choices = append(models.Choices, session.Choice{Value: c.Ref, Name: c.Name, Group: c.Provider})
	}
	if !slices.ContainsFunc(models.Choices, func(c session.Choice) bool { return c.Value == ref }) {
		models.Choices = append(models.Choices, session.Choice{Value: ref, Name: ref, Group: strings.Split(ref, "/")[0]})
	}
	effort := session.Option{ID: effortOption, Name: "Reasoning effort", Value: model.DefaultEffort}
	for _, level := range e.efforts() {
		effort.Choices = append(effort.Choices, session.Choice{Value: level, Name: level})
		if level == chosen[effortOption] {
			effort.Value = level
		}
	}
	if len(effort.Choices) == 1 {
		return []session.Option{models, mode, background}
	}
	return []session.Option{models, mode, effort, background}
}

func (e *engine) efforts() []string {
	ref, _ := e.conversation.Models.Chosen()
	known, _ := model.Describe(e.scope.Settings(), ref) // then it has none
	return append([]string{model.DefaultEffort}, known.Efforts...)
}

func describeMode(m permission.Mode) string {
	if m == permission.ModeAuto && !confine.Offered() {
		return consent.NoSandbox
	}
	return map[permission.Mode]string{
		permission.ModePlan: "Read only, until you approve a plan",
		permission.ModeAsk:  "Ask before edits and commands",
		permission.ModeEdit: "Edits in the project are free; ask before commands",
		permission.ModeAuto: "Edits are free, and so are commands inside the sandbox",
		permission.ModeFull: "Nothing is asked, and there is no sandbox",
	}[m]
}

// SetOption changes an option, from the next request or call on. The model may
// be any "provider/model" of a known provider. While a project's file waits for
// the user's trust it may bring the provider, so the next turn judges the model.
func (s *Session) SetOption(ctx context.Context, id, value string) error {
	e := s.engine
	if e.isClosed() {
		return fault.ErrClosed
	}
	if err := e.checkSettings(); err != nil {
		return err
	}
	if id == budgetOption {
		value = strings.Trim(value, "$ ")
	}
	if err := e.checkOption(ctx, id, value); err != nil {
		return err
	}
	err := e.journal.Commit(session.Setting{Name: id, Value: value})
	if id == modeOption {
		e.scope.Grants.WarnOfSandbox()
	}
	s.CatchUp(ctx)
	e.front.NotifyChanged()
	return err
}

func (e *engine) checkOption(ctx context.Context, id, value string) error {
	undecided := len(e.scope.Untrusted()) > 0
	switch id {
	case modelOption:
		if _, err := e.conversation.Models.OpenRef(ctx, value); err != nil && (!undecided || !strings.Contains(value, "/")) {
			return fault.Of(fault.ErrInvalid, err)
		}
	case effortOption:
		if levels := e.efforts(); !slices.Contains(levels, value) && (!undecided || len(levels) > 1) {
			return fault.Invalid("this model's efforts are %v, not %q", levels, value)
		}
	case backgroundOption:
		if value != "true" && value != "false" {
			return fault.Invalid("the option %s is true or false, not %q", id, value)
		}
	case budgetOption:
		if dollars, err := strconv.ParseFloat(value, 64); err != nil || !(dollars > 0 && dollars <= maxBudget) {
			return fault.Invalid("a budget is a number of US dollars above 0 and up to %d, such as 10 or 2.50, and %q is not", maxBudget, value)
		}
	case modeOption:
		if modes := e.scope.Grants.Modes(); !slices.Contains(modes, permission.Mode(value)) {
			return fault.Invalid("the modes are %v, not %q; full needs --mode full, or mode: full in the settings", modes, value)
		}
	default:
		return fault.Invalid("there is no option %q", id)
	}
	return nil
}
