package server

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// maxFollowed bounds the tasks of one feed or subscription. Clients can always poll.
const maxFollowed = 1024

// A feed pushes the status and progress of the core tasks that a peer knows.
type feed struct {
	backend   Backend
	principal string
	grown     lifetime.Signal

	mu    sync.Mutex
	tasks map[string]*followed
	known map[string]bool // the tasks that need not be discovered
	runs  bool
}

type followed struct {
	reporter *reporter
	lastSent task.Summary // the last status that the client got
	watched  bool
}

func newFeed(b Backend, principal string) *feed {
	return &feed{backend: b, principal: principal, grown: lifetime.NewSignal(), tasks: map[string]*followed{}, known: map[string]bool{}}
}

// add follows a task from the state in which the client has just seen it.
func (f *feed) add(t job.Task, progress *reporter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.State.Ended() {
		delete(f.tasks, t.ID)
	} else {
		f.follow(t.ID, &followed{reporter: progress, lastSent: statusOf(t)})
	}
}

// reserve keeps a task that is being created here from being discovered: no push should precede the reply
// that names it.
func (f *feed) reserve(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.remember(id)
}

// discover follows a task that the client has started on another server.
func (f *feed) discover(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.known[id] {
		f.remember(id)
		f.follow(id, &followed{})
	}
}

// remember marks a task as known. Forgetting one costs a repeated push at most. The caller holds f.mu.
func (f *feed) remember(id string) {
	if len(f.known) >= maxFollowed {
		clear(f.known)
	}
	f.known[id] = true
}

// follow starts following a task. The caller holds f.mu.
func (f *feed) follow(id string, entry *followed) {
	if f.tasks[id] != nil || len(f.tasks) >= maxFollowed {
		return
	}
	f.tasks[id] = entry
	f.grown.Notify()
}

func (f *feed) reporter(id string) *reporter {
	f.mu.Lock()
	defer f.mu.Unlock()
	if entry := f.tasks[id]; entry != nil {
		return entry.reporter
	}
	return nil
}

// claim reports whether the caller may run the feed. Only one caller at a time may.
func (f *feed) claim() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	free := !f.runs
	f.runs = true
	return free
}

// run pushes until ctx ends, and then gives up the claim.
func (f *feed) run(ctx context.Context, send sender) {
	var watchers sync.WaitGroup
	for ctx.Err() == nil {
		f.mu.Lock()
		for id, entry := range f.tasks {
			if !entry.watched {
				entry.watched = true
				watchers.Go(func() { f.push(ctx, send, id, entry) })
			}
		}
		f.mu.Unlock()
		select {
		case <-f.grown:
		case <-ctx.Done():
		}
	}
	watchers.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs = false
}

func (f *feed) push(ctx context.Context, send sender, id string, entry *followed) {
	for t, err := range watch(ctx, f.backend, f.principal, id) {
		if err != nil {
			break
		}
		entry.reporter.report(send, t, resultMeta{Task: task.Ref{ID: id}})
		if now := statusOf(t); now != entry.lastSent {
			entry.lastSent = now
			send(jsonrpc.Notify("notifications/tasks/status", coreTaskOf(t)))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	entry.watched = false
	if ctx.Err() == nil {
		delete(f.tasks, id)
	}
}
