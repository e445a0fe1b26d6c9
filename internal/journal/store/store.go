// Package store owns sessions on disk: their logs in SQLite, and the locks
// that give each session one writer among all belay processes.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// The events are the truth. A session's title and time, and the tasks, are
// copies that are written in the same transaction, so that no list reads a log.
var migrations = []string{`
CREATE TABLE sessions (
	id      TEXT PRIMARY KEY,
	dir     TEXT NOT NULL,
	title   TEXT NOT NULL DEFAULT '',
	updated INTEGER NOT NULL,
	parent  TEXT REFERENCES sessions ON DELETE CASCADE
) STRICT;
CREATE INDEX sessions_by_time ON sessions (parent, updated, id);
CREATE INDEX sessions_by_dir ON sessions (parent, dir, updated, id);
CREATE TABLE events (
	session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
	seq     INTEGER NOT NULL,
	at      INTEGER NOT NULL,
	kind    TEXT NOT NULL,
	data    TEXT NOT NULL,
	PRIMARY KEY (session, seq)
) STRICT;
CREATE TABLE tasks (
	id      TEXT PRIMARY KEY,
	session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
	remote  TEXT NOT NULL,
	started INTEGER NOT NULL,
	ended   INTEGER NOT NULL,
	cancel  INTEGER NOT NULL DEFAULT 0,
	data    TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_session ON tasks (session, ended, cancel);
CREATE INDEX tasks_by_time ON tasks (ended, started)`,
}

var (
	// ErrNotFound means that no session has the ID.
	ErrNotFound = errors.New("no such session")
	// ErrBadCursor means that a cursor did not come from List.
	ErrBadCursor = errors.New("not a cursor of the session list")
)

// A Store is the sessions under one state folder.
type Store struct {
	Locks
	Files

	db  *sql.DB
	dir string
	// writer is nil if the store can only be read, and unwritable then says why.
	writer     *writer
	unwritable error
}

// Open opens the store in dir, and creates it if need be. On a disk that is full or
// read-only, it opens the store for reading; see [Store.Unwritable].
func Open(ctx context.Context, dir string) (*Store, error) {
	path := filepath.Join(dir, "sessions.db")
	s := &Store{Locks: Locks{folder: filepath.Join(dir, "locks")}, Files: Files{root: dir}, dir: dir}
	db, err := sqlite.Open(ctx, path, migrations)
	if sqlite.IsUnwritable(err) {
		if db, failed := sqlite.OpenToRead(ctx, path, len(migrations)); failed == nil {
			s.db, s.unwritable = db, err
			return s, nil
		}
	}
	if err != nil {
		return nil, err
	}
	s.db = db
	if s.writer, err = newWriter(ctx, db, path, s.Files); err != nil {
		return nil, errors.Join(fmt.Errorf("the store %s is damaged (%w); %s", path, err, sqlite.StartAnew), db.Close())
	}
	migrateMoreDirs(ctx, s)
	absorbSpills(ctx, s)
	return s, nil
}

// Unwritable says why nothing can be stored through this Store, now or later. Opening
// the store again may help.
func (s *Store) Unwritable() error {
	if s.writer == nil {
		return s.unwritable
	}
	return s.writer.checkFile()
}

// Check reads the whole store, and says what is damaged or cannot be written.
func (s *Store) Check(ctx context.Context) error {
	if s.unwritable != nil {
		return s.unwritable
	}
	if err := sqlite.Check(ctx, s.db); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(s.dir, "sessions.db"), err)
	}
	held, err := s.hold(ctx, newID())
	if err == nil {
		held.discard()
	}
	return errors.Join(err, checkSpills(s.Files))
}

// newID has lower-case letters and digits, which make a file name on every system.
func newID() string { return strings.ToLower(rand.Text()[:20]) }

// Close closes the store. Its logs must be closed first.
func (s *Store) Close() error { return s.db.Close() }

// Create starts an empty session that works in dir. One with a parent is a
// subagent's: it is not listed, and is deleted with that.
func (s *Store) Create(ctx context.Context, dir, parent string) (*Log, error) {
	if err := cmp.Or(s.Unwritable(), ctx.Err()); err != nil {
		return nil, err
	}
	info := session.Info{ID: newID(), Dir: dir, Updated: time.Now()}
	held, err := s.hold(ctx, info.ID)
	if err != nil {
		return nil, err
	}
	log := newLog(s, held, info)
	if err := log.put(batch{Info: info, New: true, Parent: parent}); err != nil {
		held.discard()
		return nil, fmt.Errorf("store a new session in %s: %w", s.dir, err)
	}
	if parent == "" && log.spilled == nil {
		s.pruneUnused(ctx)
		keepReserve(s.dir)
	}
	return log, nil
}

// Take makes this process the session's writer. It fails with a [*HeldError] if the
// session has one.
func (s *Store) Take(ctx context.Context, id string) (*Log, error) {
	// Only an ID that the store made may become a file's name.
	if _, err := s.Info(ctx, id); err != nil || s.Unwritable() != nil {
		return nil, cmp.Or(err, s.Unwritable())
	}
	held, err := s.hold(ctx, id)
	if err != nil {
		return nil, err
	}
	// The writer that we waited for may have changed or deleted the session.
	info, err := s.Info(ctx, id)
	log := newLog(s, held, info)
	if err == nil {
		err = log.findEnd(ctx)
	}
	if err != nil {
		log.abandon()
		return nil, err
	}
	log.importDirsFile()
	return log, nil
}

// Resume is [Store.Take], and returns all the session's records.
func (s *Store) Resume(ctx context.Context, id string) (*Log, []session.Record, error) {
	log, err := s.Take(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	records, err := s.Records(ctx, id)
	if err != nil {
		return nil, nil, errors.Join(err, log.Close())
	}
	return log, records, nil
}

// selectInfo names no columns, since a store may lack the last two, more_dirs and pending_title.
// A later release may add more.
const selectInfo = "SELECT * FROM sessions "

func scanInfo(rows *sql.Rows) (session.Info, error) {
	var (
		info                           session.Info
		updated                        int64
		parent, moreDirs, pendingTitle []byte
	)
	columns, err := rows.Columns()
	if err == nil {
		fields := []any{&info.ID, &info.Dir, &info.Title, &updated, &parent, &moreDirs, &pendingTitle}
		for len(fields) < len(columns) {
			fields = append(fields, new(sql.RawBytes))
		}
		err = rows.Scan(fields[:len(columns)]...)
	}
	if err == nil && moreDirs != nil {
		err = json.Unmarshal(moreDirs, &info.MoreDirs)
	}
	info.Title, info.Updated = cmp.Or(string(pendingTitle), info.Title), time.Unix(0, updated)
	return info, err
}

// Info describes one session.
func (s *Store) Info(ctx context.Context, id string) (session.Info, error) {
	found, err := sqlite.Collect(ctx, s.db, scanInfo, selectInfo+"WHERE id = ?", id)
	if err != nil {
		return session.Info{}, fmt.Errorf("look up session %q: %w", id, err)
	}
	spilled, err := readSpill(s.spillFile(id))
	if err != nil {
		return session.Info{}, err
	}
	// A path that ends in an ID finds the file too, and must not pass for that session.
	if len(spilled) > 0 && spilled[0].Info.ID == id {
		return spilled[len(spilled)-1].Info, nil
	}
	if len(found) == 0 {
		return session.Info{}, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	return found[0], nil
}
