package engine

import (
	"context"
	"time"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A frontend can go in three ways:
//
//	Leave   the work goes on, and the session is freed when it is done
//	Close   the turn is cancelled, and the session is freed when no task needs this process
//	Detach  the process is ending, so the session is freed now

// Leave takes the frontend away and lets the work go on. It does nothing if another
// frontend has taken the session over. ctx bounds showing the frontend the rest.
func (s *Session) Leave(ctx context.Context) {
	e := s.engine
	var dropped *frontend.Attachment
	e.journal.Update(func(tx *journal.Tx) {
		if e.front.Current(tx) == s.attachment {
			e.turns.KeepWakingOnResults(tx)
			dropped = e.front.Drop(tx, frontend.Away)
			e.spawn(tx, e.freeWhenDone)
		}
	})
	dropped.Close(ctx)
}

// Close cancels the open turn with its foreground calls, and frees the session.
// Background tasks run on. While one of them needs this process, as a stdio
// server's does, the registry keeps the session and collects its results. It also
// keeps one whose last events are not on disk yet, and says why.
func (s *Session) Close(ctx context.Context) error {
	e := s.engine
	e.turns.Stop(ctx, nil)
	if journal.Get(e.journal, func(tx *journal.Tx) bool { return tx.State.Work.GoesOn }) {
		e.goal.Stop(ctx)
	}
	dropped, free, err := e.dropFrontend()
	if free {
		e.journal.Log().Leaving()
		err = e.shutDown(ctx)
	} else if e.isClosed() {
		err = e.detach(ctx, 0) // which waits for whoever frees it
	}
	dropped.Close(ctx)
	return err
}

// dropFrontend decides whether a closed session is kept. If free is set, the caller
// must shut it down.
func (e *engine) dropFrontend() (dropped *frontend.Attachment, free bool, err error) {
	e.handover.Lock()
	defer e.handover.Unlock()
	var neededServers []string
	e.journal.Update(func(tx *journal.Tx) {
		dropped = e.front.Drop(tx, frontend.Absent)
		err = tx.Commit()
		if err == nil && !needsProcess(tx) {
			free = e.turns.Close(tx)
		}
		for _, c := range tx.State.Calls() {
			neededServers = append(neededServers, c.Handle.Server)
		}
		e.spawn(tx, e.freeWhenDone)
	})
	if !free {
		e.scope.Servers.Suspend(neededServers, e.subagents.AnyRunning())
	}
	return dropped, free, err
}

// Detach frees the session and leaves all its tasks running, for a later Resume to follow.
// An open turn gets grace to finish, and then ends as cancelled. When ctx ends, MCP
// servers that are still up are killed.
func (s *Session) Detach(ctx context.Context, grace time.Duration) error {
	return s.engine.detach(ctx, grace)
}

// needsProcess reports whether a call would end with this process.
func needsProcess(tx *journal.Tx) bool {
	return tx.State.HasCall(func(c *fold.OpenCall) bool { return !c.Handle.Portable })
}

// isBusy reports whether anything keeps a session without a frontend open.
func (e *engine) isBusy(tx *journal.Tx) bool {
	return needsProcess(tx) || e.turns.AtWork(tx) || !e.hooks.noneRunning(tx) || *e.borrowers.In(tx) > 0
}

// storeRetry is how often a session without a frontend tries to write its last events.
const storeRetry = time.Second

// freeWhenDone frees a session that has lost its frontend once nothing needs it and
// all is on disk, unless it gets another frontend first.
func (e *engine) freeWhenDone(life context.Context) {
	for {
		var unstored error
		_ = e.journal.Await(life, func(tx *journal.Tx) bool {
			if e.front.Presence(tx) == frontend.Watching || e.turns.Closed(tx) {
				return true
			}
			if e.isBusy(tx) {
				return false
			}
			unstored = tx.Commit()
			if unstored == nil && e.turns.Close(tx) {
				go e.shutDown(context.Background()) //nolint:errcheck // all is on disk, and detach waits for it
			}
			return true
		})
		if unstored == nil || !lifetime.Sleep(life, storeRetry) {
			return
		}
	}
}

func (e *engine) detach(ctx context.Context, grace time.Duration) error {
	e.journal.Log().Leaving()
	finishing, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	_ = e.journal.Await(finishing, e.turns.Idle)
	if journal.Get(e.journal, e.turns.Close) {
		return e.shutDown(ctx)
	}
	<-e.gone
	return e.endErr
}

// callShutdownGrace is how long calls get to store a handle that is on its way, or to
// tell their server of a cancellation, before the servers are stopped.
const callShutdownGrace = time.Second

// shutDown is called once, by the first to close the turns.
func (e *engine) shutDown(ctx context.Context) error {
	defer close(e.gone)
	defer e.registry.live.remove(e)
	e.end(tool.ErrDetached)

	waiting, cancel := context.WithTimeout(ctx, callShutdownGrace)
	defer cancel()
	_ = e.journal.Await(waiting, func(tx *journal.Tx) bool { return e.calls.NoneRunning(tx) && e.hooks.noneRunning(tx) })
	e.hooks.cancel()
	e.scope.Close(ctx)
	e.work.Wait()
	if !e.isSubagent() || e.sandbox != e.parent.sandbox {
		e.sandbox.Close()
	}
	if e.worktree != nil { // its folder may be removed next
		e.registry.languageServers.EndWithin(e.worktree.Root)
	}
	e.workspace.Shell.Sweep()
	e.conversation.Close()

	dropped := journal.Get(e.journal, func(tx *journal.Tx) *frontend.Attachment {
		dropped := e.front.Drop(tx, frontend.Absent)
		for _, c := range tx.State.Calls() {
			// Most progress is never logged, and a replay must end on the newest.
			tx.Record(session.TaskStatus{Call: c.ID, Progress: c.Progress})
		}
		return dropped
	})
	e.endErr = e.journal.Log().Close()
	dropped.Close(ctx)
	return e.endErr
}
