package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/arguments"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Scheduler starts the calls of a reply in their order.
type Scheduler struct {
	Calls *Calls
	// Admit prepares a call, and returns once it may run. Its error goes to the
	// model, except that [context.Canceled] cancels the turn.
	Admit func(ctx context.Context, target tool.Tool, call session.ToolCall) (Admitted, error)
	// Cut shortens such an error.
	Cut func(call string, result tool.Result) tool.Result
	// YieldAfter returns the setting tasks.yieldAfter.
	YieldAfter func() time.Duration
}

// Admitted is an action that may run.
type Admitted struct {
	tool.Action
	// Granted is for [tool.Call.Granted].
	Granted []tool.Need
}

// BackgroundSetting is "false" in a session whose calls never move to the background.
const BackgroundSetting = "background"

// settleTime is how long a slow call stays in the foreground, so that a dev server
// that cannot start fails there.
const settleTime = 700 * time.Millisecond

// Run returns when each call has ended or moved to the background.
//
// A call waits for those before it, unless they are all parallel as it is, or have become tasks.
func (s *Scheduler) Run(t *turns.Turn, tools []tool.Tool, made []session.ToolCall) {
	j, ctx := s.Calls.opts.Journal, t.Context()
	targets := make([]tool.Tool, len(made))
	for i := range made {
		targets[i] = find(tools, made[i].Name)
		describe(&made[i], targets[i])
	}
	j.Update(func(tx *journal.Tx) {
		for _, c := range made {
			t.AddCall(tx, c)
		}
	})
	for i, c := range made {
		_ = j.Await(ctx, func(tx *journal.Tx) bool {
			for k, before := range made[:i] {
				if open := tx.State.Call(before.ID); open != nil && !open.IsTask() && (!targets[i].Parallel || !targets[k].Parallel) {
					return false
				}
			}
			return true
		})
		if ctx.Err() != nil {
			return
		}
		c.Input = cmp.Or(c.Converted, c.Input)
		if err := s.start(t, targets[i], c); errors.Is(err, context.Canceled) {
			t.Cancel()
		} else if errors.Is(err, frontend.ErrUserWrote) {
			j.Update(func(tx *journal.Tx) {
				for _, skipped := range made[i:] {
					Conclude(tx, skipped.ID, Failure(err))
				}
			})
			break
		} else if err != nil {
			end := ResultEvent(c.ID, s.Cut(c.ID, Failure(err)))
			end.Refused = errors.Is(err, fault.ErrRefused)
			_ = j.Commit(end) // the turn's end reports a store that still fails
		}
	}
	_ = j.Await(ctx, func(tx *journal.Tx) bool {
		return !slices.ContainsFunc(made, func(c session.ToolCall) bool {
			open := tx.State.Call(c.ID)
			return open != nil && !open.Background
		})
	})
}

// describe fills in how a call is shown, and its arguments as the tool gets them.
// Input is unchanged, because providers want their reply sent back verbatim.
func describe(c *session.ToolCall, target tool.Tool) {
	c.Input = plaintext.ReplaceSurrogates(c.Input)
	input := arguments.Convert(target.Schema, c.Input)
	if input != c.Input {
		c.Converted = input
	}
	if target.Display != nil {
		c.Display = target.Display(json.RawMessage(input))
	}
	c.Title = cmp.Or(c.Title, c.Name) + purposeComments[c.Purpose]
}

// purposeComments tell the user why a command runs that the model has not called.
var purposeComments = map[session.Purpose]string{session.ForCheck: " # the goal's check", session.ForSetup: " # worktree.setup"}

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

func (s *Scheduler) start(t *turns.Turn, target tool.Tool, made session.ToolCall) error {
	if !fold.IsObject(made.Input) {
		return fmt.Errorf("the call did not run, because its arguments are not one JSON object: %s", fold.Title(made.Input))
	}
	action, err := s.Admit(t.Context(), target, made)
	if err != nil {
		return err
	}
	return journal.Get(s.Calls.opts.Journal, func(tx *journal.Tx) error {
		if err := t.Context().Err(); err != nil {
			return err
		}
		if err := tx.Commit(session.CallStarted{Call: made.ID, ReadOnly: action.ReadOnly}); err != nil {
			return fmt.Errorf("the call did not run: %w", err)
		}
		c := s.Calls.newCall(made.ID, t)
		if target.Resume != nil {
			c.source = target.Name
		}
		own := c.state.In(tx)
		own.granted, own.unawaited = action.Granted, action.Unawaited
		if after, yields := s.whenToYield(tx, action.Action); yields {
			own.yield = time.AfterFunc(after, c.yield)
		}
		s.Calls.launch(tx, c, action.Run)
		return nil
	})
}

// whenToYield returns how long a call stays in the foreground, and whether it ever leaves that.
func (s *Scheduler) whenToYield(tx *journal.Tx, action tool.Action) (after time.Duration, yields bool) {
	after = s.YieldAfter()
	if action.Slow || action.Unawaited {
		after = min(after, settleTime)
	}
	return after, action.Unawaited || !action.Foreground && tx.State.Settings[BackgroundSetting] != "false"
}
