package calls

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// Tasks is a session's list of tasks, and what the user or the model can do to one.
type Tasks struct {
	calls   *Calls
	journal *journal.Journal
	store   *store.Store
	id      string
}

// NewTasks returns the list, and keeps the store's copy of it current from now on.
func NewTasks(cs *Calls, db *store.Store) *Tasks {
	j := cs.opts.Journal
	ts := &Tasks{calls: cs, journal: j, store: db, id: j.Log().Info().ID}
	j.Update(func(tx *journal.Tx) { tx.Observe(ts.observe) })
	return ts
}

// observe also lists a command while it runs in the foreground, since a crash would
// make it a task. One that ends quickly is not worth remembering.
func (ts *Tasks) observe(tx *journal.Tx, r session.Record, c *fold.OpenCall) {
	if c == nil || !c.IsTask() && !c.HasHandle() {
		return
	}
	t := session.Task{ID: c.ID, Session: ts.id, Title: c.Title, Handle: c.Handle, Started: c.Started, Updated: r.At, Progress: c.Progress}
	t.Unawaited = c.Unawaited()
	if end, ok := r.Event.(session.ToolResult); ok {
		if !c.IsTask() && r.At.Sub(c.Started) < time.Second {
			ts.journal.Log().DropTask(c.ID)
			return
		}
		t.Progress = LastProgress(t.Progress, end)
		if running := ts.calls.state.In(tx).running[c.ID]; running != nil && running.state.In(tx).cancelled != nil {
			t.Message, t.Stopping = "stopping", true
			running.state.In(tx).listed = new(t)
		}
	}
	ts.journal.Log().PutTask(t)
}

// LastProgress returns a task's last progress, with the end of its result as output.
func LastProgress(p session.Progress, end session.ToolResult) session.Progress {
	p.Message, p.Output = "", session.TextOf(end.Content)
	p = SanitizeProgress(p)
	p.State = end.State
	return p
}

// List returns the running tasks, and then those that ended last.
func (ts *Tasks) List(ctx context.Context) ([]session.Task, error) {
	if err := ts.journal.Log().Flush(); err != nil {
		return nil, err
	}
	return ts.store.Tasks(ctx, ts.id)
}

// Find is [Pick] among the session's tasks.
func (ts *Tasks) Find(ctx context.Context, id string) (session.Task, error) {
	tasks, err := ts.List(ctx)
	if err != nil {
		return session.Task{}, err
	}
	return Pick(tasks, id)
}

// Pick finds a task by belay's ID or its server's, or by the start of one.
func Pick(tasks []session.Task, id string) (session.Task, error) {
	if id == "" {
		return session.Task{}, fault.Invalid("name a task by its id")
	}
	keep := func(match func(name string) bool) []session.Task {
		return slices.DeleteFunc(slices.Clone(tasks), func(t session.Task) bool { return !match(t.ID) && !match(t.Handle.TaskID) })
	}
	found := keep(func(name string) bool { return name == id })
	if len(found) == 0 {
		found = keep(func(name string) bool { return strings.HasPrefix(name, id) })
	}
	switch len(found) {
	case 0:
		return session.Task{}, fault.Of(fault.ErrNoTask, fmt.Errorf("there is no task %q", id))
	case 1:
		return found[0], nil
	}
	return session.Task{}, fault.Invalid("%q fits several tasks, among them %s and %s", id, found[0].ID, found[1].ID)
}

// Control cancels, answers or declines a task, and says what it has done.
func (ts *Tasks) Control(ctx context.Context, task session.Task, verb, reply, why string) (string, error) {
	answer := func(verdict session.Verdict) error {
		return journal.Get(ts.journal, func(tx *journal.Tx) error { return answerRelayed(tx, task.ID, verdict, reply) })
	}
	switch {
	case task.State.Ended():
		return fmt.Sprintf("Task %s has ended already, as %s.", task.ID, task.State), nil
	case verb == "answer":
		return fmt.Sprintf("The answer goes to task %s.", task.ID), answer(session.Accepted)
	case verb == "decline":
		return fmt.Sprintf("Task %s is told that the user declines.", task.ID), answer(session.Declined)
	}
	err := ts.calls.Cancel(ctx, []string{task.ID}, why)
	if now, _ := ts.Find(ctx, task.ID); now.State.Ended() && now.State != session.Cancelled { // a short command leaves the list
		return fmt.Sprintf("Task %s has ended already, as %s.", task.ID, now.State), err
	}
	return fmt.Sprintf("Task %s is cancelled.", task.ID), err
}
