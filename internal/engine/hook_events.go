package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/hook"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// This file says what each event tells its hooks, and what their answer does.

func callEvent(name string, call session.ToolCall) hook.Event {
	input := plaintext.ReplaceSurrogates(cmp.Or(call.Converted, call.Input)) // an old log may hold one
	e := hook.Event{Event: name, Tool: call.Name, Call: call.ID, Title: call.Title, Input: json.RawMessage(input)}
	for _, l := range call.Locations {
		e.Paths = append(e.Paths, l.Path)
	}
	return e
}

// sessionStart runs each of its hooks once, also one that is trusted only later.
func (h *hooks) sessionStart(ctx context.Context) {
	h.starting.Lock() // a prompt waits for those that the opening started
	defer h.starting.Unlock()
	var due []config.Hook
	for _, one := range h.scope.Hooks().SessionStart {
		if key := fmt.Sprintf("%q in %s at %s", one.Command, one.Dir, one.Match); !slices.Contains(h.started, key) {
			h.started, due = append(h.started, key), append(due, one)
		}
	}
	isResumed := journal.Get(h.journal, func(tx *journal.Tx) bool { return len(tx.State.Answered) > 0 })
	h.runAndTellModel(ctx, due, hook.Event{Event: hook.SessionStart, IsResumed: isResumed})
}

// A checkedPrompt is one that the user has sent, with the hooks that have seen it.
type checkedPrompt struct {
	event hook.Event
	by    []config.Hook
}

// beforePrompt fails if a hook refuses what the user has sent.
func (h *hooks) beforePrompt(ctx context.Context, content []session.Part) error {
	all := h.scope.Hooks().Prompt
	if len(all) == 0 && len(h.scope.Untrusted()) == 0 {
		return nil
	}
	checked := &checkedPrompt{hook.Event{Event: hook.Prompt, Prompt: session.TextOf(content)}, all}
	if err := h.run(ctx, all, checked.event); err != nil {
		return fault.Invalid("the prompt was not sent: %v", err)
	}
	h.lastPrompt.Store(checked)
	return nil
}

// afterTrust shows a turn's prompt to the hooks that the user has trusted only in that turn.
func (h *hooks) afterTrust(ctx context.Context) error {
	checked := h.lastPrompt.Swap(nil)
	if checked == nil {
		return nil
	}
	due := slices.DeleteFunc(slices.Clone(h.scope.Hooks().Prompt), func(one config.Hook) bool {
		return slices.ContainsFunc(checked.by, func(seen config.Hook) bool { return slices.Equal(seen.Command, one.Command) })
	})
	if err := h.run(ctx, due, checked.event); err != nil {
		return fault.Invalid("the prompt was not sent: %v. Type /undo, or it goes with your next one", err)
	}
	return nil
}

// beforeTool lets a call pass only if every hook does: a broken hook must not let a call pass unchecked.
// It returns the needs that have the user asked, if a hook wants that.
func (h *hooks) beforeTool(ctx context.Context, call session.ToolCall) (needs []tool.Need, err error) {
	all := h.scope.Hooks().BeforeTool
	needs, err = h.guard(ctx, all, callEvent(hook.BeforeTool, call))
	if text, types := builtin.TypedText(call); types && err == nil { // it may go to a shell, and so is a command to the guards of those
		input, _ := json.Marshal(map[string]string{"command": strings.TrimSpace(strings.ReplaceAll(text, "\r", "\n"))}) // strings cannot fail
		call.Name, call.Input, call.Converted = coding.ShellTool, string(input), ""
		more, err := h.guard(ctx, all, callEvent(hook.BeforeTool, call))
		return append(needs, more...), err
	}
	return needs, err
}

func (h *hooks) guard(ctx context.Context, all []config.Hook, e hook.Event) (needs []tool.Need, err error) {
	for _, one := range h.matching(all, &e) {
		questions, err := h.runOne(ctx, one, e)
		if err != nil {
			return nil, fault.Of(fault.ErrRefused, fmt.Errorf("the call was blocked by the user's hook: %w", err))
		}
		for _, reason := range questions {
			needs = append(needs, tool.Need{Access: permission.Confirm, Target: "your hook wants it: " + reason})
		}
	}
	return needs, nil
}

func (h *hooks) afterTool(ctx context.Context, call session.ToolCall, result tool.Result) tool.Result {
	all := h.scope.Hooks().AfterTool
	if len(all) == 0 || ctx.Err() != nil || call.Private {
		return result
	}
	e := callEvent(hook.AfterTool, call)
	e.State, e.Output = string(calls.ResultEvent(call.ID, result).State), session.TextOf(result.Content)
	if all = h.matching(all, &e); len(all) == 0 {
		return result
	}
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
	e := callEvent(hook.TaskEnd, call.ToolCall)
	e.State, e.Output = string(end.State), session.TextOf(end.Content)
	h.runInBackground(tx, h.scope.Hooks().TaskEnd, e)
}

func turnEndEvent(end session.TurnEnd) hook.Event {
	return hook.Event{Event: hook.TurnEnd, StopReason: string(end.Reason), Outcome: string(end.Outcome)}
}

// objectsToEnd runs the turnEnd hooks of a turn that is done, and reports whether one
// sends the model back to work.
func (h *hooks) objectsToEnd(ctx context.Context, end session.TurnEnd, hasObjected bool) bool {
	e := turnEndEvent(end)
	e.HasObjected = hasObjected
	return h.runAndTellModel(ctx, h.scope.Hooks().TurnEnd, e)
}

// turnEnded tells the turnEnd hooks of an end to which they cannot object.
func (h *hooks) turnEnded(end session.TurnEnd) {
	h.journal.Update(func(tx *journal.Tx) { h.runInBackground(tx, h.scope.Hooks().TurnEnd, turnEndEvent(end)) })
}

func (h *hooks) needsUser(tx *journal.Tx, pending frontend.Pending) {
	e := callEvent(hook.NeedsUser, pending.Call)
	e.Reason, e.Request = pending.Reason, pending.ID
	if !json.Valid(e.Input) {
		e.Input = nil
	}
	h.runInBackground(tx, h.scope.Hooks().NeedsUser, e)
}
