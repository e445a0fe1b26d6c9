package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/hook"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// hooks runs the user's commands on a session's events.
type hooks struct {
	journal *journal.Journal
	scope   *scope.Scope
	writer  *coding.Writer
	secrets *secrets
	written *writtenFiles
	life    context.Context
	work    *sync.WaitGroup
	// ctx is for the hooks that run in the background. It ends shortly after life does.
	ctx     context.Context
	cancel  context.CancelFunc
	running journal.Guarded[int] // of those

	// starting guards started, the sessionStart hooks that have run.
	starting sync.Mutex
	started  []string
}

func newHooks(life context.Context, work *sync.WaitGroup, j *journal.Journal, within *scope.Scope, writer *coding.Writer, known *secrets, written *writtenFiles) *hooks {
	h := &hooks{journal: j, scope: within, writer: writer, secrets: known, written: written, life: life, work: work}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	j.Update(func(tx *journal.Tx) { tx.Observe(h.taskEnded) })
	return h
}

func callEvent(name string, call session.ToolCall) hook.Event {
	input := plaintext.ReplaceSurrogates(cmp.Or(call.Converted, call.Input)) // an old log may hold one
	e := hook.Event{Event: name, Tool: call.Name, Call: call.ID, Title: call.Title, Input: json.RawMessage(input)}
	for _, l := range call.Locations {
		e.Paths = append(e.Paths, l.Path)
	}
	return e
}

func matching(all []config.Hook, name string) []config.Hook {
	return slices.DeleteFunc(slices.Clone(all), func(h config.Hook) bool {
		// A hook that guards edits must hold whichever tool the model makes them with.
		return !h.Matches(name) && (name != coding.PatchTool || !h.Matches(coding.EditTool))
	})
}

func (h *hooks) runOne(ctx context.Context, one config.Hook, e hook.Event) error {
	e.Session, e.Dir = h.journal.Log().Info().ID, h.scope.Dir
	place := hook.Place{Dir: cmp.Or(one.Dir, h.scope.Dir)}
	if e.Event != "beforeTool" { // a guard judges its input, and may need files that a worktree lacks
		place = hook.Place{Dir: h.scope.HookFolder(place.Dir), Variables: h.scope.CodeVariables()}
	}
	err := hook.Run(ctx, one, place, e)
	if err != nil { // the model may read what it has printed
		h.secrets.refreshAll()
	}
	return err
}

// run runs hooks in order, and returns their objections. Other failures go to the user.
func (h *hooks) run(ctx context.Context, all []config.Hook, e hook.Event) (objections error) {
	for _, one := range all {
		err := h.runOne(ctx, one, e)
		if objection, ok := errors.AsType[hook.Objection](err); ok {
			objections = errors.Join(objections, fmt.Errorf("the user's %s hook objects: %w", e.Event, objection))
		} else if err != nil && ctx.Err() == nil {
			h.journal.Warn(err.Error())
		}
	}
	return objections
}

// runAndTellModel is run, and passes objections on to the model. It reports whether there were any.
func (h *hooks) runAndTellModel(ctx context.Context, all []config.Hook, e hook.Event) bool {
	began := time.Now()
	err := h.run(ctx, all, e)
	if len(all) > 0 {
		h.written.afterHooks(ctx, began)
	}
	if err != nil {
		h.journal.Record(session.Remark{Text: err.Error()})
	}
	return err != nil
}

// runInBackground runs hooks that no one waits for.
func (h *hooks) runInBackground(tx *journal.Tx, all []config.Hook, e hook.Event) {
	if len(all) == 0 || h.life.Err() != nil {
		return
	}
	*h.running.In(tx)++
	h.work.Go(func() {
		h.runAndTellModel(h.ctx, all, e)
		h.journal.Update(func(tx *journal.Tx) {
			*h.running.In(tx)--
			tx.Wake()
		})
	})
}

func (h *hooks) noneRunning(tx *journal.Tx) bool { return *h.running.In(tx) == 0 }

// sessionStart runs each of its hooks once, also one that is trusted only later.
func (h *hooks) sessionStart(ctx context.Context) {
	h.starting.Lock() // a prompt waits for those that the opening started
	defer h.starting.Unlock()
	var due []config.Hook
	for _, one := range h.scope.Hooks().SessionStart {
		if key := fmt.Sprintf("%q in %s", one.Command, one.Dir); !slices.Contains(h.started, key) {
			h.started, due = append(h.started, key), append(due, one)
		}
	}
	h.runAndTellModel(ctx, due, hook.Event{Event: "sessionStart"})
}

// beforeTool lets a call pass only if every hook does: a broken hook must not let a call pass unchecked.
func (h *hooks) beforeTool(ctx context.Context, call session.ToolCall) error {
	for _, one := range matching(h.scope.Hooks().BeforeTool, call.Name) {
		if err := h.runOne(ctx, one, callEvent("beforeTool", call)); err != nil {
			return fault.Of(fault.ErrRefused, fmt.Errorf("the call was blocked by the user's hook: %w", err))
		}
	}
	return nil
}

func (h *hooks) afterTool(ctx context.Context, call session.ToolCall, result tool.Result) tool.Result {
	all := matching(h.scope.Hooks().AfterTool, call.Name)
	if len(all) == 0 || ctx.Err() != nil || call.Private {
		return result
	}
	e := callEvent("afterTool", call)
	e.State, e.Output = string(calls.ResultEvent(call.ID, result).State), session.TextOf(result.Content)
	var edited []string
	if call.Activity == session.Editing && !result.IsError {
		edited = e.Paths // a formatter's work is part of the edit
	}
	h.writer.TrackChanges(ctx, call.ID, edited, func() {
		if err := h.run(ctx, all, e); err != nil {
			result.Content, result.IsError = append(result.Content, session.Plain(err.Error())...), true
		}
	})
	return result
}

func (h *hooks) taskEnded(tx *journal.Tx, r session.Record, call *fold.OpenCall) {
	end, ok := r.Event.(session.ToolResult)
	if !ok || call == nil || !call.IsTask() {
		return
	}
	e := callEvent("taskEnd", call.ToolCall)
	e.State, e.Output = string(end.State), session.TextOf(end.Content)
	h.runInBackground(tx, matching(h.scope.Hooks().TaskEnd, call.Name), e)
}

func turnEndEvent(end session.TurnEnd) hook.Event {
	return hook.Event{Event: "turnEnd", StopReason: string(end.Reason), Outcome: string(end.Outcome)}
}

// objectsToEnd runs the turnEnd hooks of a turn that is done, and reports whether one
// sends the model back to work.
func (h *hooks) objectsToEnd(ctx context.Context, end session.TurnEnd) bool {
	return h.runAndTellModel(ctx, h.scope.Hooks().TurnEnd, turnEndEvent(end))
}

// turnEnded tells the turnEnd hooks of an end to which they cannot object.
func (h *hooks) turnEnded(end session.TurnEnd) {
	h.journal.Update(func(tx *journal.Tx) { h.runInBackground(tx, h.scope.Hooks().TurnEnd, turnEndEvent(end)) })
}

func (h *hooks) needsUser(tx *journal.Tx, pending frontend.Pending) {
	e := callEvent("needsUser", pending.Call)
	e.Reason, e.Request = pending.Reason, pending.ID
	if !json.Valid(e.Input) {
		e.Input = nil
	}
	h.runInBackground(tx, matching(h.scope.Hooks().NeedsUser, pending.Call.Name), e)
}
