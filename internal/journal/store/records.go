package store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// pageBytes is about how many bytes of a log are read at a time.
const pageBytes = 1 << 20

// Records returns a session's log as far as it is on disk: with an error, as far
// as it can be read.
func (s *Store) Records(ctx context.Context, id string) ([]session.Record, error) {
	return s.recordsFrom(ctx, id, 0)
}

// recordsFrom may leave the old content out of a file's change, unless from is 0.
func (s *Store) recordsFrom(ctx context.Context, id string, from int) (records []session.Record, err error) {
	for r, err := range s.scanFrom(ctx, id, from) {
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

// Scan is [Store.Records] for a caller that needs one record at a time. It holds
// neither the whole log nor the database, so that caller may be slow. An error comes last.
func (s *Store) Scan(ctx context.Context, id string) iter.Seq2[session.Record, error] {
	return s.scanFrom(ctx, id, 0)
}

func (s *Store) scanFrom(ctx context.Context, id string, from int) iter.Seq2[session.Record, error] {
	return func(yield func(session.Record, error) bool) {
		files := oldContents{}
		for r, err := range s.rowsFrom(ctx, id, from) {
			var event session.Event
			if err == nil {
				event, err = files.decode(r.Kind, r.Data, from > 0)
			}
			if err != nil {
				yield(session.Record{}, fmt.Errorf("read session %s in %s, which is damaged or from a newer belay: %w", id, s.dir, err))
				return
			}
			if !yield(session.Record{At: time.Unix(0, r.At), Event: event}, nil) {
				return
			}
		}
	}
}

// rowsFrom gives the rows in the database, and then those that were spilled.
func (s *Store) rowsFrom(ctx context.Context, id string, from int) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		spilled, err := readSpill(s.spillFile(id)) // first, since its writer may be moving it to the database
		if err != nil {
			yield(row{}, err)
			return
		}
		next := from
		give := func(rows []row) bool {
			next += len(rows)
			return !slices.ContainsFunc(rows, func(r row) bool { return !yield(r, nil) })
		}
		for more := true; more; {
			var page []row
			var err error
			if page, more, err = s.page(ctx, id, next); !give(page) {
				return
			}
			if err != nil {
				yield(row{}, sqlite.Advise(err))
				return
			}
		}
		for _, b := range spilled {
			known := min(max(next-b.Seq, 0), len(b.Rows))
			if !give(b.Rows[known:]) {
				return
			}
		}
	}
}

// page returns the next rows: with an error, those before it.
func (s *Store) page(ctx context.Context, id string, from int) (page []row, more bool, err error) {
	rows, err := s.db.QueryContext(ctx, "SELECT at, kind, data FROM events WHERE session = ? AND seq >= ? ORDER BY seq", id, from)
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	size := 0
	for size < pageBytes && rows.Next() {
		var r row
		if err := rows.Scan(&r.At, &r.Kind, (*[]byte)(&r.Data)); err != nil {
			return page, false, err
		}
		page, size = append(page, r), size+len(r.Data)
	}
	return page, size >= pageBytes, rows.Err()
}

// encode returns the rows of records, and what files is after them.
func encode(records []session.Record, files oldContents) ([]row, oldContents, error) {
	rows := make([]row, len(records))
	for i, r := range records {
		var value any = r.Event
		rows[i] = row{At: r.At.UnixNano(), Kind: r.Event.Kind()}
		if change, ok := r.Event.(session.FileChanged); ok {
			if edit, isShorter := files.shorten(change); isShorter {
				value, rows[i].Kind = edit, fileEditKind
			}
			files = files.with(change)
		}
		var err error
		if rows[i].Data, err = json.Marshal(value); err != nil {
			return nil, nil, err
		}
	}
	return rows, files, nil
}
