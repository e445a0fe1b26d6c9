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
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/worktree"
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

// An assignment is how a subagent differs from its parent. It is the detail of its
// handle, so a restart finds it as it was.
type assignment struct {
	Role     role           `json:"role,omitzero"`
	Worktree *worktree.Tree `json:"worktree,omitempty"`
	// Subject is that of the commit which ends the work in a worktree.
	Subject string `json:"subject,omitempty"`
}

func (a assignment) bounds() scope.Bounds {
	bounds := scope.Bounds{Tools: a.Role.Tools}
	if a.Worktree != nil {
		bounds.Worktree = permission.Worktree{Root: a.Worktree.Root, Origin: a.Worktree.Origin}
	}
	return bounds
}

// whereabouts is empty for a subagent without a worktree.
func (a assignment) whereabouts() string {
	if a.Worktree == nil {
		return ""
	}
	return a.Worktree.Whereabouts()
}

func (s *subagents) prepare(in builtin.SubagentInput) (tool.Func, error) {
	named, err := findRole(s.parent.Scope, in.Agent)
	if err == nil && in.Worktree {
		err = checkWorktree(s.parent)
	}
	return func(ctx context.Context, link tool.Call) (tool.Result, error) { return s.start(ctx, link, in, named) }, err
}

func (s *subagents) start(ctx context.Context, link tool.Call, in builtin.SubagentInput, named role) (tool.Result, error) {
	defer s.running.Add(-1)
	if s.running.Add(1) > maxSubagents {
		return tool.Result{}, fmt.Errorf("%d subagents are running, which is the limit; wait for one to end", maxSubagents)
	}
	a, dir := assignment{Role: named}, s.parent.Scope.Dir
	if in.Worktree { // it is made only once the handle that finds it is on disk
		tree, err := planWorktree(ctx, s.parent, link.ID())
		if err != nil {
			return tool.Result{}, cmp.Or(ctx.Err(), err)
		}
		a.Worktree, a.Subject, dir = &tree, cmp.Or(redact.String(in.Title()), "Record a subagent's work"), tree.Dir
	}
	log, err := s.shared.Store.Create(ctx, dir, s.parent.ID)
	if err != nil {
		return tool.Result{}, err
	}
	detail, _ := json.Marshal(a) // strings cannot fail
	link.Accept(session.Handle{Source: subagentSource, TaskID: log.Info().ID, Detail: detail})
	return s.run(ctx, link, a, log, nil, func(child *Engine) error { return work(ctx, child, in.Prompt) })
}

// resume takes a subagent up where a restart cut it off.
func (s *subagents) resume(h tool.Handle, in builtin.SubagentInput) (tool.Func, error) {
	return func(ctx context.Context, link tool.Call) (tool.Result, error) {
		defer s.running.Add(-1)
		s.running.Add(1)
		var a assignment
		if len(h.Detail) > 0 { // an older belay stored none
			if err := json.Unmarshal(h.Detail, &a); err != nil {
				return tool.Result{}, fmt.Errorf("the subagent's handle is damaged: %w", err)
			}
		}
		log, records, err := s.shared.Store.Resume(context.WithoutCancel(ctx), h.TaskID)
		if err != nil && a.Worktree != nil {
			err = fmt.Errorf("%w\n%s", err, a.whereabouts())
		}
		if err != nil {
			return tool.Result{}, err
		}
		link.Report(session.Progress{Message: "picked up again", Output: a.whereabouts()})
		return s.run(ctx, link, a, log, records, func(child *Engine) error {
			prompt, unfinished := resumePrompt(in, records)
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
	}, nil
}

// resumePrompt returns what to tell a subagent with this log, unless its job is done.
func resumePrompt(in builtin.SubagentInput, records []session.Record) (prompt string, unfinished bool) {
	var last report
	for _, r := range records {
		last.note(r.Event)
	}
	if !last.prompted { // the crash came between its handle and its prompt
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

// run has job done in the child's session, and in its worktree if it has one.
func (s *subagents) run(ctx context.Context, link tool.Call, a assignment, log *store.Log, records []session.Record, job func(*Engine) error) (tool.Result, error) {
	r := newRelay(s.parent, link, a.whereabouts(), records)
	if a.Worktree == nil {
		return s.runSession(ctx, r, a, log, records, job)
	}
	r.progress("on the branch " + a.Worktree.Branch)
	var result tool.Result
	err := a.Worktree.Open(ctx)
	if err == nil {
		result, err = s.runSession(ctx, r, a, log, records, job)
	} else {
		err = errors.Join(err, log.Close())
	}
	return leaveWorktree(ctx, s.parent, a, r.report.edited, result, err)
}

// runSession opens the child's session, has job done in it, and closes it.
func (s *subagents) runSession(ctx context.Context, r *relay, a assignment, log *store.Log, records []session.Record, job func(*Engine) error) (tool.Result, error) {
	parent, shared := s.parent, s.shared
	if a.Worktree != nil {
		shared.sandbox = nil // so that it gets its own
	}
	child, err := open(shared, journal.Open(log, records), func(*Engine) *scope.Scope {
		return parent.Scope.Child(log.Info().Dir, parent.Journal, r.link.ID(), a.bounds())
	})
	if err != nil {
		return tool.Result{}, err
	}
	if a.Worktree != nil {
		defer child.sandbox.Close()
	}
	recoverCalls := child.Recover()
	inherited := s.childSettings(a.Role)
	child.Journal.Update(func(tx *journal.Tx) {
		for _, setting := range inherited {
			if tx.State.Settings[setting.Name] != setting.Value {
				tx.Record(setting)
			}
		}
		attached, _ := child.Front.Attach(tx, r.frontend())
		attached.Start(nil)
		recoverCalls(tx)
	})
	err = job(child)

	ending := context.WithoutCancel(ctx)
	if !isDetached(ctx) { // nothing of it outlives its task
		child.Turns.Stop(ending, nil)
		_, _ = child.CancelAll(ending, "its subagent ended") // the child's notices say what failed
	}
	if err = errors.Join(err, child.Detach(ending, 0)); err != nil {
		return tool.Result{}, cmp.Or(ctx.Err(), err)
	}
	return r.report.result(), nil
}

func (s *subagents) childSettings(named role) []session.Setting {
	ref, _ := s.parent.Conversation.Models.Chosen() // then the child's turn fails alike
	settings := []session.Setting{{Name: conversation.ModelSetting, Value: cmp.Or(named.Model, ref)}, {Name: conversation.RoleSetting, Value: named.Prompt}}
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
	edited   []string // the paths of the files that it has changed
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
	case session.FileChanged:
		r.edited = append(r.edited, e.Path)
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
