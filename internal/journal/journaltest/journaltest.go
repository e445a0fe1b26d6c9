// Package journaltest helps test code that uses a session's log: it opens journals on a
// real store, generates logs, and checks the properties that every log must have.
package journaltest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/store"
)

// New returns an empty journal, and its store. Both are closed with the test.
func New(t testing.TB) (*journal.Journal, *store.Store) {
	t.Helper()
	return NewIn(t, t.TempDir())
}

// NewIn is New with the store in dir.
func NewIn(t testing.TB, dir string) (*journal.Journal, *store.Store) {
	t.Helper()
	db, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	log, err := db.Create(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(log.Close(), db.Close()); err != nil {
			t.Error(err)
		}
	})
	return journal.Open(log, nil), db
}

// Kinds returns the kinds of the events that are on disk, without a flush.
func Kinds(t testing.TB, j *journal.Journal, db *store.Store) string {
	t.Helper()
	records, err := db.Records(context.Background(), j.Log().Info().ID)
	if err != nil {
		t.Error(err)
	}
	var kinds []string
	for _, r := range records {
		kinds = append(kinds, r.Event.Kind())
	}
	return strings.Join(kinds, " ")
}
