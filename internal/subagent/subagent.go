// Package subagent owns child sessions: the tool that starts and resumes one, its role and
// its worktree, and the relay that shows its work in its parent. A child is otherwise a plain session.
package subagent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

const (
	// maxRunning is how many subagents of one session run at once.
	maxRunning = 4
	// maxDepth is how deep subagents nest.
	maxDepth = 2
)

// A Parent is the session that subagents work for.
type Parent struct {
	Journal *journal.Journal
	Front   *frontend.Slot
	Scope   *scope.Scope
	Store   *store.Store
	// Policy returns what the parent is allowed now.
	Policy func() permission.Policy
	// Model returns the parent's model, or "" if it has none.
	Model func() string
	// OpenChild starts the session of a journal, and follows its stored tasks.
	OpenChild func(ChildOptions) (Child, error)
}

// ChildOptions describe the session of a subagent.
type ChildOptions struct {
	Journal *journal.Journal
	Scope   *scope.Scope
	Front   frontend.Frontend
	// Worktree is set for a child that has one of its own, and so a sandbox of its own.
	Worktree *worktree.Tree
}

// A Child is a subagent's open session.
type Child interface {
	// Work gives it a prompt, and returns when its turn has ended or ctx has.
	Work(ctx context.Context, prompt string) error
	// Stop cancels its turn and its tasks. Its error says which of them may still run.
	Stop(ctx context.Context) error
	// Detach frees it, and leaves its tasks running. It ends the language servers of its worktree.
	Detach(ctx context.Context) error
}

// Subagents runs those of one session. It is safe for concurrent use.
type Subagents struct {
	parent  Parent
	running atomic.Int32
}

// New returns the subagents of a session, of which none runs yet.
func New(parent Parent) *Subagents { return &Subagents{parent: parent} }

// AnyRunning reports whether one is at work.
func (s *Subagents) AnyRunning() bool { return s.running.Load() > 0 }

// A job is one subagent's work in this process.
type job struct {
	assignment
	call    tool.Call
	log     *store.Log
	records []session.Record // those that the log has already
	// work drives the child, whose journal it also gets.
	work func(Child, *journal.Journal) error
}

func (s *Subagents) start(ctx context.Context, call tool.Call, in input, named role) (tool.Result, error) {
	defer s.running.Add(-1)
	if s.running.Add(1) > maxRunning {
		return tool.Result{}, fmt.Errorf("%d subagents are running, which is the limit; wait for one to end", maxRunning)
	}
	a, dir := assignment{Role: named}, s.parent.Scope.Dir
	if in.Worktree { // it is made only once the handle that finds it is on disk
		tree, err := s.planWorktree(ctx, call.ID())
		if err != nil {
			return tool.Result{}, cmp.Or(ctx.Err(), err)
		}
		a.Worktree, a.Subject, dir = &tree, cmp.Or(redact.String(in.title()), "Record a subagent's work"), tree.Dir
	}
	log, err := s.parent.Store.Create(ctx, dir, s.parent.Journal.Log().Info().ID)
	if err != nil {
		return tool.Result{}, err
	}
	detail, _ := json.Marshal(a) // strings cannot fail
	call.Accept(session.Handle{TaskID: log.Info().ID, Detail: detail})
	work := func(child Child, _ *journal.Journal) error { return child.Work(ctx, in.Prompt) }
	return s.run(ctx, job{assignment: a, call: call, log: log, work: work})
}

// resume takes a subagent up where a restart cut it off.
func (s *Subagents) resume(ctx context.Context, call tool.Call, h session.Handle, in input) (tool.Result, error) {
	defer s.running.Add(-1)
	s.running.Add(1)
	a, err := assignmentOf(h)
	if err != nil {
		return tool.Result{}, err
	}
	log, records, err := s.parent.Store.Resume(context.WithoutCancel(ctx), h.TaskID)
	if err != nil && a.Worktree != nil {
		err = fmt.Errorf("%w\n%s", err, a.location())
	}
	if err != nil {
		return tool.Result{}, err
	}
	call.Report(session.Progress{Message: "picked up again", Output: a.location()})
	work := func(child Child, own *journal.Journal) error {
		prompt, unfinished := resumePrompt(in, records)
		if !unfinished {
			return nil
		}
		if err := s.parent.Scope.User.AwaitWanted(ctx); err != nil {
			return err
		}
		if err := own.Await(ctx, hasItsResults); err != nil {
			return err
		}
		return child.Work(ctx, prompt)
	}
	return s.run(ctx, job{assignment: a, call: call, log: log, records: records, work: work})
}

// hasItsResults reports whether the calls that a turn would wait for have ended.
func hasItsResults(tx *journal.Tx) bool {
	return !tx.State.HasCall(func(c *fold.OpenCall) bool { return !c.Unawaited() })
}

// resumePrompt returns what to tell a subagent with this log, unless its job is done.
func resumePrompt(in input, records []session.Record) (prompt string, unfinished bool) {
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

// run does a job, in its worktree if it has one.
func (s *Subagents) run(ctx context.Context, j job) (tool.Result, error) {
	r := newRelay(s.parent, j.call, j.location(), j.records)
	if j.Worktree == nil {
		return s.runSession(ctx, j, r)
	}
	r.progress("on the branch " + j.Worktree.Branch)
	var result tool.Result
	err := j.Worktree.Open(ctx, s.parent.Policy().MayCopy)
	if err == nil {
		result, err = s.runSession(ctx, j, r)
	} else {
		err = errors.Join(err, j.log.Close())
	}
	return s.leaveWorktree(ctx, j.assignment, r.report.edited, result, err)
}

// runSession opens the child's session, has the job done in it, and closes it.
func (s *Subagents) runSession(ctx context.Context, j job, r *relay) (tool.Result, error) {
	own := journal.Open(j.log, j.records)
	s.passSettingsOn(own, j.Role)
	child, err := s.parent.OpenChild(ChildOptions{
		Journal: own, Front: r.frontend(), Worktree: j.Worktree,
		Scope: s.parent.Scope.Child(j.log.Info().Dir, s.parent.Journal, j.call.ID(), j.restrictions()),
	})
	if err != nil {
		return tool.Result{}, err
	}
	err = j.work(child, own)

	ending := context.WithoutCancel(ctx)
	var stopErr error
	if !isDetached(ctx) { // nothing of it outlives its task
		stopErr = child.Stop(ending)
	}
	err = errors.Join(err, child.Detach(ending))
	if err != nil {
		return tool.Result{}, cmp.Or(stopErr, ctx.Err(), err)
	}
	return r.report.result(), nil // the child's notices tell of a stopErr
}

// passSettingsOn gives a child its role, and the parent's options.
func (s *Subagents) passSettingsOn(child *journal.Journal, named role) {
	settings := []session.Setting{
		{Name: conversation.ModelSetting, Value: cmp.Or(named.Model, s.parent.Model())},
		{Name: conversation.RoleSetting, Value: named.Prompt},
	}
	s.parent.Journal.Update(func(tx *journal.Tx) {
		for _, name := range []string{conversation.EffortSetting, calls.BackgroundSetting, conversation.SystemSetting, conversation.SystemModeSetting} {
			settings = append(settings, session.Setting{Name: name, Value: tx.State.Settings[name]})
		}
	})
	child.Update(func(tx *journal.Tx) {
		for _, setting := range settings {
			if tx.State.Settings[setting.Name] != setting.Value {
				tx.Record(setting)
			}
		}
	})
}
