package agent

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// Delete cancels a session's turn and tasks, and removes it. Deleting a
// session that does not exist fails with [ErrNotFound].
func (a *Agent) Delete(ctx context.Context, id string) error {
	e, _, err := a.borrow(ctx, id)
	if _, held := errors.AsType[*store.HeldError](err); held || errors.Is(err, ErrNotFound) {
		return err
	}
	if err == nil { // else its log cannot be read, which is no reason to keep it
		e.Turns.Stop(ctx, nil)
		// A server that is out of reach does not keep the session either.
		_, _ = e.Calls.CancelAll(ctx, "its session was deleted")
		_ = e.Detach(ctx, 0)
	}
	db, err := a.openStore(ctx)
	if err != nil {
		return err
	}
	return db.Delete(ctx, id)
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
	db, err := a.openStore(ctx)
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
	db, err := a.openStore(ctx)
	if err != nil {
		return session.Info{}, err
	}
	return db.Info(ctx, id)
}

// MoreDirs returns the [SessionOptions.MoreDirs] with which a stored session
// was last opened.
func (a *Agent) MoreDirs(ctx context.Context, id string) ([]string, error) {
	db, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	return db.MoreDirs(id)
}

// Log returns all that has happened in a session, whoever holds it. If the log is
// damaged, it returns what comes before the damage, and an error.
func (a *Agent) Log(ctx context.Context, id string) ([]session.Record, error) {
	db, err := a.flushedStore(ctx)
	if err == nil {
		_, err = db.Info(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return db.Records(ctx, id)
}
