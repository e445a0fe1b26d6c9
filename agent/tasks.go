package agent

import (
	"context"

	"github.com/belay/belay/session"
)

// Tasks returns the running tasks of all sessions, and then the 50 newest of
// those that have ended. A task on a server is as the store last heard of it.
func (a *Agent) Tasks(ctx context.Context) ([]session.Task, error) { return a.registry().Tasks(ctx) }

// Task returns a task by belay's ID or its server's, or by the start of one.
func (a *Agent) Task(ctx context.Context, id string) (session.Task, error) {
	return a.registry().Task(ctx, id)
}

// CancelTask cancels a task, whichever process holds its session, and returns
// once it has ended. If it cannot be reached now, the wish stays on disk for
// the next process that opens the session. A task that turns out to have ended
// first keeps its state and its result.
func (a *Agent) CancelTask(ctx context.Context, id string) error {
	return a.registry().CancelTask(ctx, id)
}

// WatchTask calls show with each change of a task, until it has ended or ctx
// does. While no process follows the task, WatchTask asks its server. It takes
// nothing from the session, which still gets the result when it is opened.
func (a *Agent) WatchTask(ctx context.Context, id string, show func(session.Task)) error {
	return a.registry().WatchTask(ctx, id, show)
}
