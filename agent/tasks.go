package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// byUser is a reason for cancelling.
const byUser = "the user asked for it"

// list updates a call's entry in the list of tasks, as of a record. Every command
// has a handle, but a quick one is no task worth remembering. It needs s.mu.
func (s *Session) list(c *fold.OpenCall, r session.Record) {
	t := session.Task{ID: c.ID, Session: s.id, Title: c.Title, Handle: c.Handle, Started: c.Started, Updated: r.At, Progress: c.Progress}
	if end, ok := r.Event.(session.ToolResult); ok {
		if c.Handle.Server == "" && !c.Background && r.At.Sub(c.Started) < time.Second {
			s.log.DropTask(c.ID)
			return
		}
		t.Progress = ending(t.Progress, end)
		if c.Handle.Server != "" || c.Background {
			s.taskEnded(c, end)
		}
	}
	s.log.PutTask(t)
}

// ending returns a task's last progress, with the end of its result as output.
func ending(p session.Progress, end session.ToolResult) session.Progress {
	p.Message, p.Output = "", session.TextOf(end.Content)
	p = tidy(p)
	p.State = end.State
	return p
}

// tasks returns the session's running tasks, and then those that ended last.
func (s *Session) tasks(ctx context.Context) ([]session.Task, error) {
	if err := s.log.Flush(); err != nil {
		return nil, err
	}
	return s.store.Tasks(ctx, s.id)
}

// task finds one of the session's tasks as [pickTask] does.
func (s *Session) task(ctx context.Context, id string) (session.Task, error) {
	tasks, err := s.tasks(ctx)
	if err != nil {
		return session.Task{}, err
	}
	return pickTask(tasks, id)
}

// pickTask finds a task by belay's ID or its server's, or by the start of one.
func pickTask(tasks []session.Task, id string) (session.Task, error) {
	if id == "" {
		return session.Task{}, kindError{ErrInvalid, errors.New("name a task by its id")}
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
		return session.Task{}, kindError{ErrNoTask, fmt.Errorf("there is no task %q", id)}
	case 1:
		return found[0], nil
	}
	return session.Task{}, kindError{ErrInvalid, fmt.Errorf("%q fits several tasks, among them %s and %s", id, found[0].ID, found[1].ID)}
}

func (s *Session) tasksCommand(t *Turn, args string) (string, error) {
	verb, rest := firstWord(args)
	id, reply := firstWord(rest)
	if verb == "" || verb == "list" {
		tasks, err := s.tasks(t.ctx)
		if len(tasks) == 0 {
			return "This session has no tasks.", err
		}
		return view.TaskList(tasks, time.Now()), err
	}
	if verb == "wait" {
		return "", s.await(t.ctx, func() bool {
			return !slices.ContainsFunc(s.state.Calls(), func(c *fold.OpenCall) bool { return len(c.Relayed) == 0 })
		})
	}
	if verb == "answer" || verb == "decline" && id == "" {
		id, reply = s.addressee(t.ctx, rest)
	}
	if !slices.Contains([]string{"cancel", "answer", "decline"}, verb) || id == "" {
		return "", errors.New("use /tasks, /tasks wait, /tasks cancel ID|all, /tasks answer ID REPLY or /tasks decline ID")
	}
	if verb == "cancel" && id == "all" {
		ids := s.runningIDs()
		return fmt.Sprintf("Tasks cancelled: %d.", len(ids)), s.cancelCalls(t.ctx, ids, byUser)
	}
	task, err := s.task(t.ctx, id)
	if err != nil {
		return "", err
	}
	return s.control(t.ctx, task, verb, reply, byUser)
}

// addressee splits "[ID] REPLY". The ID may be left out while just one task asks.
func (s *Session) addressee(ctx context.Context, args string) (id, reply string) {
	id, reply = firstWord(args)
	var asking []*fold.OpenCall
	s.locked(func() {
		asking = slices.DeleteFunc(s.state.Calls(), func(c *fold.OpenCall) bool { return len(c.Relayed) == 0 })
	})
	if len(asking) != 1 {
		return id, reply
	}
	// A short reply, such as "y", may happen to be the start of an ID.
	if task, err := s.task(ctx, id); err == nil && (reply != "" || id == task.ID || id == task.Handle.TaskID) {
		return id, reply
	}
	return asking[0].ID, args
}

// CancelCall ends one running call, in the background or not, and leaves the turn
// open. It does not wait until the call's server has been told.
func (s *Session) CancelCall(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.state.Call(id)
	switch {
	case s.closing:
		return ErrClosed
	case open == nil || s.running[id] == nil:
		return kindError{ErrInvalid, fmt.Errorf("the session has no running call %q", id)}
	}
	return s.commit(s.abort(open, byUser))
}

// control cancels, answers or declines a task, for the user or the model.
func (s *Session) control(ctx context.Context, task session.Task, verb, reply, why string) (string, error) {
	switch {
	case task.State.Ended():
		return fmt.Sprintf("Task %s has ended already, as %s.", task.ID, task.State), nil
	case verb == "answer":
		return fmt.Sprintf("The answer goes to task %s.", task.ID), s.answer(task.ID, session.Accepted, reply)
	case verb == "decline":
		return fmt.Sprintf("Task %s is told that the user declines.", task.ID), s.answer(task.ID, session.Declined, "")
	}
	return fmt.Sprintf("Task %s is cancelled.", task.ID), s.cancelCalls(ctx, []string{task.ID}, why)
}
