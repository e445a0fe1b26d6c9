package engine

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/find"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// Delete cancels a session's turn and tasks, and erases it. Deleting a
// session that does not exist fails with [store.ErrNotFound].
func (reg *Registry) Delete(ctx context.Context, id string) error {
	wasUsed := reg.mayHaveMessage(ctx, id) // each chat that is left unused is deleted, and a sweep reads the whole store
	if err := reg.DeleteWithoutSweep(ctx, id); err != nil || !wasUsed {
		return err
	}
	return reg.Sweep(ctx)
}

// mayHaveMessage is also true for a session that cannot be read.
func (reg *Registry) mayHaveMessage(ctx context.Context, id string) bool {
	db, err := reg.store.open(ctx)
	if err != nil {
		return true
	}
	for range db.ScanKinds(ctx, id, session.Prompt{}, session.Command{}) { //nolint:errcheck // an error counts as a message does
		return true
	}
	info, err := reg.Info(ctx, id)
	return err != nil || info.Title != ""
}

// DeleteWithoutSweep is [Registry.Delete] for one of many sessions. [Registry.Sweep] must follow the last.
func (reg *Registry) DeleteWithoutSweep(ctx context.Context, id string) error {
	if db, err := reg.store.open(ctx); err == nil && db.Unwritable() != nil {
		db.FreeReserve()
	}
	e, giveBack, err := reg.borrow(ctx, id)
	if _, held := errors.AsType[*store.HeldError](err); held || errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err == nil { // else its log cannot be read, which is no reason to keep it
		e.turns.Stop(ctx, nil)
		// A server that is out of reach does not keep the session either.
		_, _ = e.cancelAll(ctx, "its session was deleted")
		_, _ = e.detach(ctx, 0), giveBack()
	}
	db, err := reg.store.open(ctx)
	if err != nil {
		return err
	}
	trees := Worktrees{db, reg.dirs}
	info, _ := db.Info(ctx, id) // the deletion fails alike
	checkout, unreadable := trees.Of(ctx, info)
	if err := db.Delete(ctx, id); err != nil {
		return err
	}
	if checkout != nil && unreadable == nil { // without the project's rules, a secret could be committed
		trees.discard(ctx, checkout)
	}
	sandbox.Remove(db.Folder(id))
	undo.Sweep(ctx, reg.dirs.State)
	return nil
}

// Sweep removes what is left of deleted sessions, in the store's file and in the search index. It finishes although ctx ends.
func (reg *Registry) Sweep(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	db, err := reg.store.open(ctx)
	if err != nil {
		return err
	}
	defer db.Wipe(ctx) // last, since the index may have to make room
	return find.Sweep(ctx, db, reg.dirs.State)
}

// Stop cancels a session's turn, goal and tasks. No later load carries the turn on.
func (reg *Registry) Stop(ctx context.Context, id string) error {
	e, giveBack, err := reg.borrow(ctx, id)
	if err != nil {
		return err
	}
	e.turns.Stop(ctx, nil)
	e.goal.Stop(ctx)
	elsewhere, postponed := e.cancelInOtherPrograms(ctx)
	_, err = e.cancelAll(ctx, calls.ByUser, elsewhere...)
	e.turns.Stop(ctx, nil) // a result may have opened another meanwhile
	e.journal.Update(func(tx *journal.Tx) {
		if !tx.State.TurnOpen && (tx.State.CutOff || tx.State.TaskUnread || tx.State.Work.GoesOn) {
			err = errors.Join(err, tx.Commit(e.turns.WithOutcome(tx, session.TurnEnd{Reason: session.StopCancelled})))
		}
	})
	return errors.Join(postponed, err, giveBack())
}

// Sessions returns a page of the stored sessions that have a message, newest
// first, and the cursor of the next page if there is one. An empty dir matches
// every folder, and any other also matches through symbolic links.
func (reg *Registry) Sessions(ctx context.Context, dir, cursor string) (page []session.Info, next string, err error) {
	if dir != "" {
		if dir, err = absolute("cwd", dir); err != nil {
			return nil, "", err
		}
	}
	db, err := reg.store.open(ctx)
	if err != nil {
		return nil, "", err
	}
	page, next, err = db.List(ctx, dir, cursor)
	if errors.Is(err, store.ErrBadCursor) {
		err = fault.Of(fault.ErrInvalid, err)
	}
	return page, next, err
}

// Info describes a stored session.
func (reg *Registry) Info(ctx context.Context, id string) (session.Info, error) {
	db, err := reg.store.open(ctx)
	if err != nil {
		return session.Info{}, err
	}
	return db.Info(ctx, id)
}

// Log returns all that has happened in a session, whoever holds it. If the log is
// damaged, it returns what comes before the damage, and an error.
func (reg *Registry) Log(ctx context.Context, id string) ([]session.Record, error) {
	if e := reg.live.get(id); e != nil && e.journal.Log().Flush() != nil {
		return e.journal.Log().Records(ctx) // with what the disk has not taken
	}
	db, err := reg.store.open(ctx)
	if err == nil {
		_, err = db.Info(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return db.Records(ctx, id)
}
