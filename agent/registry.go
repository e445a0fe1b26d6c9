package agent

import (
	"cmp"
	"context"
	"errors"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// Delete cancels a session's turn and tasks, and erases it. Deleting a
// session that does not exist fails with [ErrNotFound].
func (a *Agent) Delete(ctx context.Context, id string) error {
	if db, err := a.store.open(ctx); err == nil && db.Unwritable() != nil {
		db.FreeReserve()
	}
	e, giveBack, err := a.borrow(ctx, id)
	if _, held := errors.AsType[*store.HeldError](err); held || errors.Is(err, ErrNotFound) {
		return err
	}
	if err == nil { // else its log cannot be read, which is no reason to keep it
		e.Turns.Stop(ctx, nil)
		// A server that is out of reach does not keep the session either.
		_, _ = e.CancelAll(ctx, "its session was deleted")
		_, _ = e.Detach(ctx, 0), giveBack()
	}
	db, err := a.store.open(ctx)
	if err != nil {
		return err
	}
	if err := db.Delete(ctx, id); err != nil {
		return err
	}
	undo.Sweep(ctx, a.dirs.State)
	return nil
}

// Stop cancels a session's turn and tasks. No later load carries the turn on.
func (a *Agent) Stop(ctx context.Context, id string) error {
	e, giveBack, err := a.borrow(ctx, id)
	if err != nil {
		return err
	}
	e.Turns.Stop(ctx, nil)
	_, err = e.CancelAll(ctx, calls.ByUser)
	e.Turns.Stop(ctx, nil) // a result may have opened another meanwhile
	e.Journal.Update(func(tx *journal.Tx) {
		if !tx.State.TurnOpen && (tx.State.CutOff || tx.State.News) {
			err = errors.Join(err, tx.Commit(session.TurnEnd{Reason: session.StopCancelled}))
		}
	})
	return errors.Join(err, giveBack())
}

// An Activity says what a session is doing.
type Activity string

// The activities.
const (
	Idle    Activity = engine.Idle
	Working Activity = engine.Working
	// Waiting is for the user: for consent, an answer, or a look at a paused turn.
	Waiting Activity = engine.Waiting
)

// A Holder is the process in which a session is open.
type Holder struct {
	PID      int
	Activity Activity
	// Socket is where it serves ACP, if it is a host on this machine.
	Socket string
}

// Holder returns the process in which a session is open, or nil.
func (a *Agent) Holder(ctx context.Context, id string) (*Holder, error) {
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, err
	}
	h, held := db.Holder(id)
	if !held {
		return nil, nil
	}
	return &Holder{PID: h.PID, Activity: cmp.Or(Activity(h.Activity), Idle), Socket: h.Socket}, nil
}

// Sessions returns a page of the stored sessions that have a message, newest
// first, and the cursor of the next page if there is one. An empty dir matches
// every folder, and any other also matches through symbolic links.
func (a *Agent) Sessions(ctx context.Context, dir, cursor string) (page []session.Info, next string, err error) {
	if dir != "" {
		if dir, err = absolute("cwd", dir); err != nil {
			return nil, "", err
		}
	}
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, "", err
	}
	page, next, err = db.List(ctx, dir, cursor)
	if errors.Is(err, store.ErrBadCursor) {
		err = fault.Of(ErrInvalid, err)
	}
	return page, next, err
}

// Info describes a stored session.
func (a *Agent) Info(ctx context.Context, id string) (session.Info, error) {
	db, err := a.store.open(ctx)
	if err != nil {
		return session.Info{}, err
	}
	return db.Info(ctx, id)
}

// MoreDirs returns the [SessionOptions.MoreDirs] with which a stored session
// was last opened.
func (a *Agent) MoreDirs(ctx context.Context, id string) ([]string, error) {
	db, err := a.store.open(ctx)
	if err != nil {
		return nil, err
	}
	return db.MoreDirs(id)
}

// Log returns all that has happened in a session, whoever holds it. If the log is
// damaged, it returns what comes before the damage, and an error.
func (a *Agent) Log(ctx context.Context, id string) ([]session.Record, error) {
	if e := a.live.Get(id); e != nil && e.Journal.Log().Flush() != nil {
		return e.Journal.Log().Records(ctx) // with what the disk has not taken
	}
	db, err := a.store.open(ctx)
	if err == nil {
		_, err = db.Info(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return db.Records(ctx, id)
}
