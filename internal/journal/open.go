package journal

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

// Open returns the journal of a log that holds these records.
func Open(log *store.Log, records []session.Record) *Journal {
	j := newJournal(log)
	for _, r := range records {
		j.tx.State.Apply(r)
		j.tx.History.Apply(r.Event)
	}
	if slices.ContainsFunc(records, isSummary) {
		j.tx.takeSnapshot()
	}
	return j
}

func newJournal(log *store.Log) *Journal {
	return &Journal{log: log, tx: Tx{log: log, changed: make(chan struct{})}}
}

// Resume takes a stored session, as [store.Store.Take] does. Where it can, it reads only
// what comes after the last summary.
func Resume(ctx context.Context, db *store.Store, id string) (*Journal, error) {
	log, err := db.Take(ctx, id)
	if err != nil {
		return nil, err
	}
	j := newJournal(log)
	if folds, rest, ok := log.Snapshot(ctx); ok && fold.Load(folds, &j.tx.State, &j.tx.History) == nil {
		for _, r := range rest {
			j.tx.State.Apply(r)
			j.tx.History.Apply(r.Event)
		}
		if !j.tx.History.Outdated() {
			return j, nil
		}
	}
	records, err := log.Records(ctx)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return Open(log, records), nil
}

func isSummary(r session.Record) bool {
	end, ok := r.Event.(session.CompactionEnded)
	return ok && end.Error == ""
}

// takeSnapshot frees the events that a summary has replaced, and saves the folds so that the next
// resume need not read those.
func (tx *Tx) takeSnapshot() {
	tx.History.DropEvents()
	folds, err := fold.Save(&tx.State, &tx.History)
	if err == nil {
		err = tx.log.SaveSnapshot(folds)
	}
	if err != nil {
		slog.Debug("the next resume reads more of the log", "error", err)
	}
}

// refold builds the history anew from the log, after an Undo that needs events which it has freed.
// It reads under the lock, since nothing may be added to a history that is wrong.
func (tx *Tx) refold() {
	records, err := tx.log.Records(context.Background())
	if err != nil { // the next event tries again
		slog.Error("an undone turn is still in the history", "error", err)
		return
	}
	tx.History = fold.History{}
	for _, r := range records {
		tx.History.Apply(r.Event)
	}
	tx.takeSnapshot()
}
