package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
)

// This file holds what can be done to tasks from outside their sessions, which
// another process may be writing.

// Tasks returns the running tasks of all sessions, and then the 50 newest of
// those that have ended. A task on a server is as the store last heard of it.
func (reg *Registry) Tasks(ctx context.Context) ([]session.Task, error) {
	db, err := reg.store.flushed(ctx)
	if err != nil {
		return nil, err
	}
	return reg.taskViewer(db).list(ctx, "")
}

// Task returns a task by belay's ID or its server's, or by the start of one.
func (reg *Registry) Task(ctx context.Context, id string) (session.Task, error) {
	db, err := reg.store.flushed(ctx)
	if err != nil {
		return session.Task{}, err
	}
	return reg.taskViewer(db).find(ctx, id)
}

// CancelTask cancels a task, whichever process holds its session, and returns
// once it has ended. If it cannot be reached now, the request stays on disk for
// the next process that opens the session. A task that turns out to have ended
// first keeps its state and its result.
func (reg *Registry) CancelTask(ctx context.Context, id string) error {
	db, err := reg.store.flushed(ctx)
	if err != nil {
		return err
	}
	task, err := reg.taskViewer(db).find(ctx, id)
	if err != nil || task.State.Ended() {
		return err
	}
	const patience = 10 * time.Second
	for deadline := time.Now().Add(patience); ; {
		// Each time, since a task that waits in a spill file has no row to mark yet.
		if err := db.RequestCancel(ctx, task.ID); err != nil {
			return err
		}
		err := reg.cancelHere(ctx, task)
		if _, held := errors.AsType[*store.HeldError](err); !held {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("task %s is marked for cancelling, but its process does not react: %w", task.ID, err)
		}
		// Trying for the session has taken a moment, in which its holder may have acted.
		if task, err = db.Task(ctx, task.ID); err != nil {
			return err
		}
		if task.State.Ended() {
			return reg.taskViewer(db).awaitConfirmation(ctx, task)
		}
	}
}

func (reg *Registry) cancelHere(ctx context.Context, task session.Task) error {
	e, giveBack, err := reg.borrow(ctx, task.Session)
	if err != nil {
		return err
	}
	err = journal.Get(e.journal, func(tx *journal.Tx) error { return e.calls.Unreachable(tx, task.ID) })
	if err != nil {
		err = cancelledLater(task.ID, err)
	} else {
		err = e.calls.Cancel(ctx, []string{task.ID}, calls.ByUser)
	}
	return errors.Join(err, giveBack())
}

// WatchTask calls show with each change of a task, until it has ended or ctx
// does. While no process follows the task, WatchTask asks its server. It takes
// nothing from the session, which still gets the result when it is opened.
func (reg *Registry) WatchTask(ctx context.Context, id string, show func(session.Task)) error {
	db, err := reg.store.flushed(ctx)
	if err != nil {
		return err
	}
	return reg.taskViewer(db).watch(ctx, id, show)
}

// WithServer calls use with a client of an MCP server of the settings, outside any session.
func (reg *Registry) WithServer(ctx context.Context, name string, use func(*mcp.Client) error) error {
	return reg.taskViewer(nil).withServers(ctx, "", func(set *mcp.Set) error {
		c, err := set.Client(name)
		if err != nil {
			return err
		}
		return use(c)
	})
}

// cancelAll cancels every call but those in except, and stops what ended commands have left
// running. It returns how many of both there were.
func (e *engine) cancelAll(ctx context.Context, why string, except ...string) (int, error) {
	cancelled, err := e.calls.CancelAll(ctx, why, except...)
	left, leftErr := coding.EndOrphans(ctx, e.folder)
	return cancelled + left, errors.Join(err, leftErr)
}

// cancelledLater says why a request to cancel a task has only been stored.
func cancelledLater(id string, why error) error {
	opener := "editor"
	if errors.Is(why, errNoTool) {
		opener = "program"
	}
	return fmt.Errorf("task %s will be cancelled when its %s opens the session again: %w", id, opener, why)
}

// cancelInOtherPrograms stores a request to cancel each task that only another program can
// stop. It returns those tasks, and an error for each.
func (e *engine) cancelInOtherPrograms(ctx context.Context) (ids []string, err error) {
	e.journal.Update(func(tx *journal.Tx) {
		for _, c := range tx.State.Calls() {
			if why := e.calls.Unreachable(tx, c.ID); errors.Is(why, errNoTool) {
				ids, err = append(ids, c.ID), errors.Join(err, cancelledLater(c.ID, why))
			}
		}
	})
	for _, id := range ids {
		err = errors.Join(err, e.store.RequestCancel(ctx, id))
	}
	return ids, err
}
