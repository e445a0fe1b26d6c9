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

// Leave takes the frontend away and lets the work go on. It does nothing if that frontend
// has been replaced. ctx bounds showing the frontend the rest.
func (s *Session) Leave(ctx context.Context) {
	e := s.engine
	wasAttached := journal.Get(e.journal, func(tx *journal.Tx) bool {
		if !e.front.Has(tx, s.attachment) {
			return false
		}
		e.turns.KeepWakingOnResults(tx)
		e.front.Drop(tx, frontend.Away, s.attachment)
		e.spawn(tx, e.freeWhenDone)
		return true
	})
	if wasAttached {
		s.attachment.Close(ctx)
	}
}

// Close cancels the open turn with its foreground calls, and frees the session.
// Background tasks run on. While one of them needs this process, as a stdio
// server's does, the registry keeps the session and collects its results. It also
// keeps one whose last events are not on disk yet, and says why.
//
// While another client has the session open, Close only leaves it.
func (s *Session) Close(ctx context.Context) error {
	e := s.engine
	if s.IsShared() {
		s.Leave(ctx)
		return nil
	}
	e.turns.Stop(ctx, nil)
	if journal.Get(e.journal, func(tx *journal.Tx) bool { return tx.State.Work.GoesOn }) {
		e.goal.Stop(ctx)
	}
	free, err := s.drop()
	if free {
		e.journal.Log().Leaving()
		err = e.shutDown(ctx)
	} else if e.isClosed() {
		err = e.detach(ctx, 0) // which waits for whoever frees it
	}
	s.attachment.Close(ctx)
	return err
}

// drop decides whether a closed session is kept. If free is set, the caller
// must shut it down.
func (s *Session) drop() (free bool, err error) {
	e := s.engine
	e.handover.Lock()
	defer e.handover.Unlock()
	var (
		neededServers []string
		isOpen        bool // a client may have come meanwhile
	)
	e.journal.Update(func(tx *journal.Tx) {
		e.front.Drop(tx, frontend.Absent, s.attachment)
		isOpen, err = e.front.Count(tx) > 0, tx.Commit()
		if err == nil && !isOpen && !needsProcess(tx) {
			free = e.turns.Close(tx)
		}
		for _, c := range tx.State.Calls() {
			neededServers = append(neededServers, c.Handle.Server)
		}
		e.spawn(tx, e.freeWhenDone)
	})
	if !free && !isOpen {
		e.scope.Servers.Suspend(neededServers, e.subagents.AnyRunning())
	}
	return free, err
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
			if e.front.Count(tx) > 0 || e.turns.Closed(tx) {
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

	dropped := journal.Get(e.journal, func(tx *journal.Tx) []*frontend.Attachment {
		dropped := e.front.All(tx)
		e.front.Drop(tx, frontend.Absent, dropped...)
		for _, c := range tx.State.Calls() {
			// Most progress is never logged, and a replay must end on the newest.
			tx.Record(session.TaskStatus{Call: c.ID, Progress: c.Progress})
		}
		return dropped
	})
	e.endErr = e.journal.Log().Close()
	if len(dropped) == 1 && !dropped[0].Remote {
		dropped[0].Close(ctx)
	} else {
		frontend.Dismiss(ctx, dropped)
	}
	return e.endErr
}
