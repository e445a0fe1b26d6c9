package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/hook"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/protocol/surrogate"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func callEvent(name string, call session.ToolCall) hook.Event {
	input := surrogate.Replace(cmp.Or(call.Converted, call.Input)) // an old log may hold one
	e := hook.Event{Event: name, Tool: call.Name, Call: call.ID, Title: call.Title, Input: json.RawMessage(input)}
	for _, l := range call.Locations {
		e.Paths = append(e.Paths, l.Path)
	}
	return e
}

func matching(hooks []config.Hook, tool string) []config.Hook {
	return slices.DeleteFunc(slices.Clone(hooks), func(h config.Hook) bool { return !h.Matches(tool) })
}

// runHooks runs hooks in order, and returns their objections. Other failures go to the user.
func (s *Session) runHooks(ctx context.Context, hooks []config.Hook, e hook.Event) (objections error) {
	e.Session, e.Dir = s.id, s.dir
	for _, h := range hooks {
		err := hook.Run(ctx, h, e)
		if objection, ok := errors.AsType[hook.Objection](err); ok {
			objections = errors.Join(objections, fmt.Errorf("the user's %s hook objects: %w", e.Event, objection))
		} else if err != nil && ctx.Err() == nil {
			s.warn(err.Error())
		}
	}
	return objections
}

// beforeTool lets a call pass only if every hook does: a guard that is broken must not wave it through.
func (s *Session) beforeTool(ctx context.Context, call session.ToolCall) error {
	e := callEvent("beforeTool", call)
	e.Session, e.Dir = s.id, s.dir
	for _, h := range matching(s.top().config().Hooks.BeforeTool, call.Name) {
		if err := hook.Run(ctx, h, e); err != nil {
			return fmt.Errorf("the call was blocked by the user's hook: %w", err)
		}
	}
	return nil
}

func (s *Session) afterTool(ctx context.Context, call session.ToolCall, result tool.Result) tool.Result {
	hooks := matching(s.top().config().Hooks.AfterTool, call.Name)
	if len(hooks) == 0 || ctx.Err() != nil || call.Private {
		return result
	}
	e := callEvent("afterTool", call)
	e.State, e.Output = string(resultEvent(call.ID, result).State), session.TextOf(result.Content)
	var edited []string
	if call.Activity == session.Editing && !result.IsError {
		edited = e.Paths // a formatter's work is part of the edit
	}
	s.workspace.Tracking(ctx, call.ID, edited, func() {
		if err := s.runHooks(ctx, hooks, e); err != nil {
			result.Content, result.IsError = append(result.Content, session.Plain(err.Error())...), true
		}
	})
	return result
}

// notifyHooks runs hooks that no one waits for. It needs s.mu.
func (s *Session) notifyHooks(hooks []config.Hook, e hook.Event) {
	if len(hooks) == 0 || s.life.Err() != nil {
		return
	}
	s.hooksRunning++
	s.work.Go(func() {
		err := s.runHooks(s.afterlife, hooks, e)
		s.locked(func() {
			if s.hooksRunning--; err != nil {
				s.record(session.Remark{Text: err.Error()})
			}
			s.wake()
		})
	})
}

// taskEnded needs s.mu.
func (s *Session) taskEnded(c *fold.OpenCall, end session.ToolResult) {
	e := callEvent("taskEnd", c.ToolCall)
	e.State, e.Output = string(end.State), session.TextOf(end.Content)
	s.notifyHooks(matching(s.settings.Hooks.TaskEnd, c.Name), e)
}

// startHooks runs each sessionStart hook once, also one that is trusted only later.
func (s *Session) startHooks(ctx context.Context) {
	s.starting.Lock() // a prompt waits for those that the opening started
	defer s.starting.Unlock()
	hooks := slices.DeleteFunc(slices.Clone(s.config().Hooks.SessionStart), func(h config.Hook) bool {
		key := fmt.Sprintf("%q in %s", h.Command, h.Dir)
		ran := slices.Contains(s.started, key)
		if !ran {
			s.started = append(s.started, key)
		}
		return ran
	})
	if err := s.runHooks(ctx, hooks, hook.Event{Event: "sessionStart"}); err != nil {
		s.emit(session.Remark{Text: err.Error()})
	}
}

// maxObjections keeps a turnEnd hook from holding a turn open for ever.
const maxObjections = 3

// converseWithHooks sends the model back to work while a turnEnd hook objects.
func (s *Session) converseWithHooks(t *Turn) (session.StopReason, error) {
	s.askForTrust(t)
	// A file that was trusted just now may name a local server, whose models are not known yet.
	if err := s.await(t.ctx, func() bool { return !s.discovering }); err != nil {
		return session.StopCancelled, err
	}
	s.startHooks(t.ctx)
	for objections := 0; ; objections++ {
		reason, err := s.converse(t)
		hooks, e := s.config().Hooks.TurnEnd, hook.Event{Event: "turnEnd", StopReason: string(reason)}
		switch {
		case t.ctx.Err() != nil:
			e.StopReason = string(session.StopCancelled)
		case err != nil:
			e.StopReason = string(session.StopError)
		}
		if e.StopReason != string(session.StopDone) || objections == maxObjections {
			s.locked(func() { s.notifyHooks(hooks, e) })
			return reason, err
		}
		objection := s.runHooks(t.ctx, hooks, e)
		if objection == nil {
			return reason, nil
		}
		s.emit(session.Remark{Text: objection.Error()})
	}
}
