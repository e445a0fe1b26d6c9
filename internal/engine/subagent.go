package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const (
	// subagentSource marks the handle of a subagent, which is its session's ID.
	subagentSource = "subagent"
	// maxSubagents is how many of one session run at once.
	maxSubagents = 4
)

// subagents runs a session's subagents. Each is a session in a child scope, whose
// frontend is a relay to its parent's call.
type subagents struct {
	shared  Shared
	parent  *Engine
	running atomic.Int32
}

func (s *subagents) start(ctx context.Context, link tool.Call, prompt string) (tool.Result, error) {
	defer s.running.Add(-1)
	if s.running.Add(1) > maxSubagents {
		return tool.Result{}, fmt.Errorf("%d subagents are running, which is the limit; wait for one to end", maxSubagents)
	}
	log, err := s.shared.Store.Create(ctx, s.parent.Scope.Dir, s.parent.ID)
	if err != nil {
		return tool.Result{}, err
	}
	link.Accept(session.Handle{Source: subagentSource, TaskID: log.Info().ID})
	return s.run(ctx, link, log, nil, func(child *Engine) error { return work(ctx, child, prompt) })
}

// resume takes a subagent up where a restart cut it off.
func (s *subagents) resume(call session.ToolCall, h session.Handle) tool.Func {
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		defer s.running.Add(-1)
		s.running.Add(1)
		log, records, err := s.shared.Store.Resume(context.WithoutCancel(ctx), h.TaskID, "")
		if err != nil {
			return tool.Result{}, err
		}
		link.Report(session.Progress{Message: "picked up again"})
		return s.run(ctx, link, log, records, func(child *Engine) error {
			prompt, unfinished := resumePrompt(call, records)
			if !unfinished {
				return nil
			}
			// Not while no user wants it, nor before the results that it was waiting for.
			if err := child.Scope.User.AwaitWanted(ctx); err != nil {
				return err
			}
			err := child.Journal.Await(ctx, func(tx *journal.Tx) bool {
				return !slices.ContainsFunc(tx.State.Calls(), func(c *fold.OpenCall) bool { return !c.Unawaited() })
			})
			if err != nil {
				return err
			}
			return work(ctx, child, prompt)
		})
	}
}

// resumePrompt returns what to tell a subagent with this log, unless its job is done.
func resumePrompt(call session.ToolCall, records []session.Record) (prompt string, unfinished bool) {
	var last report
	for _, r := range records {
		last.note(r.Event)
	}
	if !last.prompted { // the crash came between its handle and its prompt
		var in builtin.SubagentInput
		_ = json.Unmarshal([]byte(cmp.Or(call.Converted, call.Input)), &in) // it was read once before
		return in.Prompt, true
	}
	reason := last.end.Reason
	return "belay was restarted. Go on with your job.", reason == "" || reason == session.StopCancelled || reason == session.StopInterrupted
}

// work returns when the child's turn has ended by itself, or ctx has.
func work(ctx context.Context, child *Engine, prompt string) error {
	receipt, err := child.Turns.Admit(ctx, turns.Message{Prompt: session.Prompt{Content: session.Plain(prompt)}})
	if err != nil {
		return err
	}
	select {
	case <-receipt.Turn.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run opens the child's session, has job done in it, and closes it.
func (s *subagents) run(ctx context.Context, link tool.Call, log *store.Log, records []session.Record, job func(*Engine) error) (tool.Result, error) {
	parent := s.parent
	child, err := open(s.shared, log, records, func(*Engine) *scope.Scope {
		return parent.Scope.Child(log.Info().Dir, parent.Journal, link.ID())
	})
	if err != nil {
		return tool.Result{}, err
	}
	r := newRelay(parent, link, records)
	inherited := s.inheritedSettings()
	child.Journal.Update(func(tx *journal.Tx) {
		for _, setting := range inherited {
			if tx.State.Settings[setting.Name] != setting.Value {
				tx.Record(setting)
			}
		}
		attached, _ := child.Front.Attach(tx, r.frontend())
		attached.Start(nil)
		child.Recover(tx)
	})
	err = job(child)

	ending := context.WithoutCancel(ctx)
	if !errors.Is(context.Cause(ctx), tool.ErrDetached) { // nothing of it outlives its task
		child.Turns.Stop(ending, nil)
		_, _ = child.Calls.CancelAll(ending, "its subagent ended") // the child's notices say what failed
	}
	if err = errors.Join(err, child.Detach(ending, 0)); err != nil {
		return tool.Result{}, cmp.Or(ctx.Err(), err)
	}
	return r.report.result(), nil
}

func (s *subagents) inheritedSettings() []session.Setting {
	ref, _ := s.parent.Conversation.Models.Chosen() // then the child's turn fails alike
	settings := []session.Setting{{Name: conversation.ModelSetting, Value: ref}}
	s.parent.Journal.Update(func(tx *journal.Tx) {
		for _, name := range []string{conversation.EffortSetting, calls.BackgroundSetting, conversation.SystemSetting, conversation.SystemModeSetting} {
			settings = append(settings, session.Setting{Name: name, Value: tx.State.Settings[name]})
		}
	})
	return settings
}

// A report is a subagent's last reply, and how its last turn ended.
type report struct {
	prompted bool
	said     strings.Builder
	end      session.TurnEnd
}

func (r *report) note(event session.Event) {
	switch e := event.(type) {
	case session.Prompt:
		r.prompted = true
	case session.StepStart, session.Retracted:
		r.said.Reset()
		r.end = session.TurnEnd{}
	case session.Text:
		r.said.WriteString(e.Text)
	case session.TurnEnd:
		r.end = e
	}
}

func (r *report) result() tool.Result {
	text := cmp.Or(strings.TrimSpace(r.said.String()), "The subagent gave no report.")
	if r.end.Reason != session.StopDone {
		return calls.Failure(fmt.Errorf("the subagent stopped early: %s %s\n%s", r.end.Reason, r.end.Error, text))
	}
	return tool.Text(text)
}
