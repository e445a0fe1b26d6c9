package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/protocol/surrogate"
	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// newCallID returns nine letters and digits, which the strictest provider takes.
func newCallID() string { return strings.ToLower(rand.Text()[:9]) }

func modelCalls(calls []fold.Call) []session.ToolCall {
	made := make([]session.ToolCall, len(calls))
	for i, c := range calls {
		made[i] = session.ToolCall{ID: newCallID(), ModelID: c.ID, Name: c.Name, Input: cmp.Or(strings.TrimSpace(c.Input), "{}")}
	}
	return made
}

// runCalls returns when each call has ended or moved to the background.
//
// Calls start in order. One waits for those before it, unless they are all
// parallel as it is, or have become tasks on a server.
func (s *Session) runCalls(t *Turn, tools []tool.Tool, calls []session.ToolCall) {
	targets := make([]tool.Tool, len(calls))
	for i := range calls {
		targets[i] = find(tools, calls[i].Name)
		calls[i].Input = surrogate.Replace(calls[i].Input)
		input := arguments.Convert(targets[i].Schema, calls[i].Input)
		if input != calls[i].Input { // which stays, since a reply must go back as it came
			calls[i].Converted = input
		}
		if display := targets[i].Display; display != nil {
			calls[i].Display = display(json.RawMessage(input))
		}
		calls[i].Title = cmp.Or(calls[i].Title, calls[i].Name)
	}
	s.locked(func() {
		for _, c := range calls {
			t.calls = append(t.calls, c.ID)
			s.record(c)
		}
	})
	for i, call := range calls {
		_ = s.await(t.ctx, func() bool {
			for j, before := range calls[:i] {
				c := s.state.Call(before.ID)
				if c != nil && !c.Background && c.Handle.Server == "" && (!targets[i].Parallel || !targets[j].Parallel) {
					return false
				}
			}
			return true
		})
		if t.ctx.Err() != nil {
			return
		}
		call.Input = cmp.Or(call.Converted, call.Input)
		err := s.begin(t.ctx, targets[i], call)
		if errors.Is(err, context.Canceled) {
			t.cancel()
		} else if err != nil {
			result := s.workspace.Cut(call.ID, failure(err))
			s.locked(func() { s.conclude(call.ID, result) })
		}
	}
	_ = s.await(t.ctx, func() bool {
		return !slices.ContainsFunc(calls, func(call session.ToolCall) bool {
			c := s.state.Call(call.ID)
			return c != nil && !c.Background
		})
	})
}

// find returns the tool of this name, or one that says that there is none.
func find(tools []tool.Tool, name string) tool.Tool {
	if i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return tool.Tool{Prepare: func(context.Context, json.RawMessage) (tool.Action, error) {
		const most = 40
		var names []string
		for _, t := range tools[:min(len(tools), most)] {
			names = append(names, t.Name)
		}
		return tool.Action{}, fmt.Errorf("there is no tool %q; among the tools are %s", name, strings.Join(names, ", "))
	}}
}

// settleTime lets a server that cannot start fail in the foreground.
const settleTime = 700 * time.Millisecond

// begin prepares a call, gets the user's consent, and starts it.
func (s *Session) begin(ctx context.Context, target tool.Tool, call session.ToolCall) error {
	if !fold.IsObject(call.Input) {
		return fmt.Errorf("the call did not run, because its arguments are not one JSON object: %s", fold.Title(call.Input))
	}
	if err := s.beforeTool(ctx, call); err != nil {
		return err
	}
	action, err := safely(func() (tool.Action, error) { return target.Prepare(ctx, json.RawMessage(call.Input)) })
	if err != nil {
		return err
	}
	if err := s.authorize(ctx, call, action, fingerprint(target)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	s.instruct(call)
	if err := s.commit(session.CallStarted{Call: call.ID}); err != nil {
		return fmt.Errorf("the call did not run: %w", err)
	}
	c := s.launch(call.ID, action.Run)
	if c.unawaited = action.Unawaited; c.unawaited {
		c.yieldAfter(min(s.settings.Tasks.YieldAfter, settleTime))
	} else if !action.Foreground && s.state.Settings[backgroundOption] != "false" {
		c.yieldAfter(s.settings.Tasks.YieldAfter)
	}
	return nil
}
