// Package store owns sessions on disk: their logs in SQLite, and the locks
// that give each session one writer among all belay processes.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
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
	// Socket is named in the locks that this process takes. It is set before the first.
	Socket string

	db  *sql.DB
	dir string
	// These run at each flush, and parsing them would take as long again.
	addEvent, touch *sql.Stmt
}

// Open opens the store in dir, and creates it if need be.
func Open(ctx context.Context, dir string) (*Store, error) {
	path := filepath.Join(dir, "sessions.db")
	db, err := sqlite.Open(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, dir: dir}
	if s.addEvent, err = db.PrepareContext(ctx, "INSERT INTO events VALUES (?, ?, ?, ?, ?)"); err == nil {
		s.touch, err = db.PrepareContext(ctx, "UPDATE sessions SET title = ?, updated = ? WHERE id = ?")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the store %s is damaged (%w); %s", path, err, sqlite.StartAnew), db.Close())
	}
	return s, nil
}

// Check reads the whole store, and says what is damaged or cannot be written.
func (s *Store) Check(ctx context.Context) error {
	if err := sqlite.Check(ctx, s.db); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(s.dir, "sessions.db"), err)
	}
	held, err := s.hold(ctx, newID())
	if err == nil {
		held.discard()
	}
	return err
}

// newID has lower-case letters and digits, which make a file name on every system.
func newID() string { return strings.ToLower(rand.Text()[:20]) }

// Close closes the store. Its logs must be closed first.
func (s *Store) Close() error { return s.db.Close() }

// Create starts an empty session that works in dir. One with a parent is a
// subagent's: it is not listed, and is deleted with that.
func (s *Store) Create(ctx context.Context, dir, parent string) (*Log, error) {
	info := session.Info{ID: newID(), Dir: dir, Updated: time.Now()}
	held, err := s.hold(ctx, info.ID)
	if err != nil {
		return nil, err
	}
	_, err = s.db.ExecContext(ctx, "INSERT INTO sessions (id, dir, updated, parent) VALUES (?, ?, ?, nullif(?, ''))", info.ID, dir, info.Updated.UnixNano(), parent)
	if err != nil {
		held.discard()
		return nil, fmt.Errorf("store a new session in %s: %w", s.dir, sqlite.Advise(err))
	}
	if parent == "" {
		s.pruneUnused(ctx)
	}
	return newLog(s, held, info, 0), nil
}

// Resume makes this process the session's writer and returns its records. It
// fails with a [*HeldError] if the session has one. If dir is not empty, the
// session works there from now on.
func (s *Store) Resume(ctx context.Context, id, dir string) (*Log, []session.Record, error) {
	// Only an ID that the store made may become a file's name.
	if _, err := s.Info(ctx, id); err != nil {
		return nil, nil, err
	}
	held, err := s.hold(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	// The writer that we waited for may have changed or deleted the session.
	info, err := s.Info(ctx, id)
	if err != nil {
		held.release()
		return nil, nil, err
	}
	records, err := s.Records(ctx, id)
	if err == nil && dir != "" && dir != info.Dir {
		info.Dir = dir
		_, err = s.db.ExecContext(ctx, "UPDATE sessions SET dir = ? WHERE id = ?", dir, id)
	}
	if err != nil {
		held.release()
		return nil, nil, err
	}
	return newLog(s, held, info, len(records)), records, nil
}

// Delete removes a session that has no writer.
func (s *Store) Delete(ctx context.Context, id string) error {
	if _, err := s.Info(ctx, id); err != nil {
		return err
	}
	held, err := s.hold(ctx, id)
	if err != nil {
		return err
	}
	children, _ := sqlite.Collect(ctx, s.db, scanInfo, selectInfo+"WHERE parent = ?", id)
	for _, child := range children {
		_ = s.Delete(ctx, child.ID) // for its files; its rows go with the parent's anyway
	}
	if _, err := s.db.ExecContext(ctx, "DELETE FROM sessions WHERE id = ?", id); err != nil {
		held.release()
		return fmt.Errorf("delete session %s: %w", id, err)
	}
	held.discard()
	return os.RemoveAll(s.Folder(id))
}

// Folder returns where a session keeps files. It is made by whoever needs it.
func (s *Store) Folder(id string) string { return filepath.Join(s.dir, "sessions", id) }

// Records returns a session's log as far as it is on disk: with an error, as far
// as it can be read.
func (s *Store) Records(ctx context.Context, id string) ([]session.Record, error) {
	records, err := sqlite.Collect(ctx, s.db, func(rows *sql.Rows) (session.Record, error) {
		var (
			at   int64
			kind string
			data sql.RawBytes
		)
		if err := rows.Scan(&at, &kind, &data); err != nil {
			return session.Record{}, err
		}
		event, err := session.Decode(kind, data)
		return session.Record{At: time.Unix(0, at), Event: event}, err
	}, "SELECT at, kind, data FROM events WHERE session = ? ORDER BY seq", id)
	if err != nil {
		return records, fmt.Errorf("read session %s in %s, which is damaged or from a newer belay: %w", id, s.dir, err)
	}
	return records, nil
}

const selectInfo = "SELECT id, dir, title, updated FROM sessions "

func scanInfo(rows *sql.Rows) (session.Info, error) {
	var (
		info    session.Info
		updated int64
	)
	err := rows.Scan(&info.ID, &info.Dir, &info.Title, &updated)
	info.Updated = time.Unix(0, updated)
	return info, err
}

// Info describes one session.
func (s *Store) Info(ctx context.Context, id string) (session.Info, error) {
	found, err := sqlite.Collect(ctx, s.db, scanInfo, selectInfo+"WHERE id = ?", id)
	if err != nil {
		return session.Info{}, fmt.Errorf("look up session %q: %w", id, err)
	}
	if len(found) == 0 {
		return session.Info{}, fmt.Errorf("%w: %q", ErrNotFound, id)
	}
	return found[0], nil
}
