package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// This file has what a search index needs to follow the store. It relies on nothing that a writer must
// do for it, so it also follows a host of an earlier release.

// IDs returns the sessions of a folder, or of all for "", the newest first. It leaves those of subagents out.
func (s *Store) IDs(ctx context.Context, dir string) ([]string, error) {
	unlisted := s.Unlisted() // first, since they may be moving to the database
	inDir, args, err := s.inDir(ctx, dir)
	if err != nil {
		return nil, err
	}
	ids, err := sqlite.Strings(ctx, s.db, "SELECT id FROM sessions WHERE parent IS NULL"+inDir+" ORDER BY updated DESC, id DESC", args...)
	for _, info := range unlisted {
		if (dir == "" || paths.Same(dir, info.Dir)) && !slices.Contains(ids, info.ID) {
			ids = slices.Insert(ids, 0, info.ID)
		}
	}
	return ids, err
}

// Unsettled returns the sessions with changes that are not among the database's events yet: spilled batches, or a pending title.
func (s *Store) Unsettled(ctx context.Context) ([]string, error) {
	renamed, err := s.withPendingTitle(ctx)
	return append(s.spilledIDs(), renamed...), err
}

// A Bookmark names the newest event in the database at some time. The zero value is before any.
type Bookmark struct {
	Row int64
	// At is that event's time. It detects a row number that was used again after a deletion.
	At int64
}

const (
	selectAllLengths = `SELECT id, coalesce((SELECT max(seq) + 1 FROM events WHERE session = id), 0) FROM sessions WHERE parent IS NULL`
	// Without NOT INDEXED, SQLite reads the whole index of the events in order to group them.
	selectNewLengths = `SELECT id, length FROM (SELECT session, max(seq) + 1 AS length FROM events NOT INDEXED WHERE rowid > ? GROUP BY session)
		CROSS JOIN sessions ON id = session WHERE parent IS NULL`
)

// Lengths returns the number of events of each session that has got any since the bookmark, and a new bookmark.
// If the bookmark's event has been deleted, it returns all sessions. It leaves those of subagents out.
func (s *Store) Lengths(ctx context.Context, since Bookmark) (lengths map[string]int, now Bookmark, err error) {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, now, sqlite.Advise(err)
	}
	defer func() { _ = tx.Rollback() }() // it has only read
	var isValid bool
	const selectNow = "SELECT rowid, at, EXISTS (SELECT 1 FROM events WHERE rowid = ? AND at = ?) FROM events ORDER BY rowid DESC LIMIT 1"
	if err := tx.QueryRowContext(ctx, selectNow, since.Row, since.At).Scan(&now.Row, &now.At, &isValid); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, now, sqlite.Advise(err)
	}
	query, args := selectAllLengths, []any(nil)
	if isValid {
		query, args = selectNewLengths, []any{since.Row}
	}
	lengths = map[string]int{}
	_, err = sqlite.Collect(ctx, tx, func(rows *sql.Rows) (id string, err error) {
		var length int
		err = rows.Scan(&id, &length)
		lengths[id] = length
		return id, err
	}, query, args...)
	return lengths, now, err
}

// ScanKinds is [Store.Scan] for the events that are of the same kind as one of the examples.
// It does not read the others, and skips an event that is damaged.
func (s *Store) ScanKinds(ctx context.Context, id string, examples ...session.Event) iter.Seq2[session.Event, error] {
	kinds := kindsOf(examples)
	return func(yield func(session.Event, error) bool) {
		for r, err := range s.rowsOfKinds(ctx, id, kinds) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !slices.Contains(kinds, r.Kind) {
				continue
			}
			if event, err := session.Decode(r.Kind, r.Data); err == nil && !yield(event, nil) {
				return
			}
		}
	}
}

func kindsOf(examples []session.Event) (kinds []string) {
	for _, e := range examples {
		kinds = append(kinds, e.Kind())
	}
	return kinds
}

// rowsOfKinds gives all rows of a session that has a spill file, since only their count says where that goes on.
func (s *Store) rowsOfKinds(ctx context.Context, id string, kinds []string) iter.Seq2[row, error] {
	if spilled, _ := readSpill(s.spillFile(id)); spilled != nil { // a newer belay's must not hide the rest
		return s.rowsFrom(ctx, id, 0)
	}
	const pageRows = 256
	const query = "SELECT seq, kind, data FROM events WHERE session = ? AND seq > ? AND kind IN (SELECT value FROM json_each(?)) ORDER BY seq LIMIT ?"
	kindList, _ := json.Marshal(kinds) // strings cannot fail
	return func(yield func(row, error) bool) {
		for last, more := -1, true; more; {
			page, err := sqlite.Collect(ctx, s.db, func(rows *sql.Rows) (r row, err error) {
				err = rows.Scan(&last, &r.Kind, (*[]byte)(&r.Data))
				return r, err
			}, query, id, last, string(kindList), pageRows)
			if slices.ContainsFunc(page, func(r row) bool { return !yield(r, nil) }) {
				return
			}
			if err != nil {
				yield(row{}, err)
				return
			}
			more = len(page) == pageRows
		}
	}
}
