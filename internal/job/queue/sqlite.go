package queue

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/sqlite"
)

// data is the record. The other columns exist to be indexed: owner is the
// server that holds a worker for the task, and expires is set once it has ended.
var migrations = []string{`
CREATE TABLE tasks (
	seq       INTEGER PRIMARY KEY,
	id        TEXT NOT NULL UNIQUE,
	source    TEXT NOT NULL,
	principal TEXT NOT NULL,
	queued    INTEGER NOT NULL,
	owner     TEXT,
	expires   INTEGER,
	data      TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_principal ON tasks (source, principal, seq);
CREATE INDEX tasks_queued ON tasks (source, seq) WHERE queued = 1;
CREATE INDEX tasks_owned ON tasks (owner) WHERE owner IS NOT NULL;
CREATE INDEX tasks_expiring ON tasks (expires) WHERE expires IS NOT NULL`,
}

const (
	countRunning = "SELECT count(*) FROM tasks INDEXED BY tasks_owned WHERE owner IS NOT NULL"
	fromQueued   = "FROM tasks INDEXED BY tasks_queued WHERE queued = 1 AND source = ?1"
)

// A sqliteStore serves the servers of one machine. Each holds a lock in dir for
// as long as it lives, by which the others know.
type sqliteStore struct {
	db    *sql.DB
	dir   string
	self  string
	alive *flock.Flock
}

func openSQLite(ctx context.Context, dir string) (*sqliteStore, error) {
	db, err := sqlite.Open(ctx, filepath.Join(dir, "jobs.db"), migrations)
	if err != nil {
		return nil, err
	}
	s := &sqliteStore{db: db, dir: filepath.Join(dir, "jobs", "servers"), self: strings.ToLower(rand.Text())}
	s.alive = flock.New(filepath.Join(s.dir, s.self))
	if err = os.MkdirAll(s.dir, 0o700); err == nil {
		err = s.alive.Lock()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("register the job server: %w", err), db.Close())
	}
	return s, nil
}

// Check says what is wrong with the store of jobs in a state folder, if there is one.
func Check(ctx context.Context, dir string) error {
	path := filepath.Join(dir, "jobs.db")
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	db, err := sqlite.Open(ctx, path, migrations)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := sqlite.Check(ctx, db); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s *sqliteStore) close() error {
	err := errors.Join(s.db.Close(), s.alive.Close())
	_ = os.Remove(s.alive.Path()) // a missing lock is a dead server too
	return err
}

func records(ctx context.Context, db sqlite.Querier, query string, args ...any) ([]record, error) {
	return sqlite.Collect(ctx, db, func(rows *sql.Rows) (r record, err error) {
		var data sql.RawBytes
		if err = rows.Scan(&r.ID, &data); err == nil {
			err = json.Unmarshal(data, &r)
		}
		return r, err
	}, query, args...)
}

func (s *sqliteStore) strings(ctx context.Context, query string, args ...any) ([]string, error) {
	return sqlite.Collect(ctx, s.db, func(rows *sql.Rows) (text string, err error) {
		err = rows.Scan(&text)
		return text, err
	}, query, args...)
}

func (s *sqliteStore) add(ctx context.Context, r record, limit limits) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A queued task for which a worker is free takes no place in the queue.
	result, err := s.db.ExecContext(ctx, `INSERT INTO tasks (source, id, principal, queued, data) SELECT ?1, ?2, ?3, 1, ?4
		WHERE (SELECT count(*) `+fromQueued+`) < ?5 + max(0, ?6 - (`+countRunning+`))`,
		r.Source, r.ID, r.Principal, string(data), limit.queue, limit.workers)
	if err != nil {
		return fmt.Errorf("store the task: %w", err)
	}
	if added, _ := result.RowsAffected(); added == 0 {
		return fmt.Errorf("%w (workers: %d, queue: %d); the job was not started, so try again later", job.ErrFull, limit.workers, limit.queue)
	}
	return nil
}

func (s *sqliteStore) get(ctx context.Context, id string) (record, error) { return get(ctx, s.db, id) }

func get(ctx context.Context, db sqlite.Querier, id string) (record, error) {
	found, err := records(ctx, db, "SELECT id, data FROM tasks WHERE id = ? AND (expires IS NULL OR expires > ?)", id, time.Now().UnixMilli())
	if err == nil && len(found) == 0 {
		err = job.ErrNoTask
	}
	if err != nil {
		return record{}, err
	}
	return found[0], nil
}

func (s *sqliteStore) list(ctx context.Context, source, principal, cursor string) (page []record, next string, err error) {
	const size = 50
	before := int64(math.MaxInt64)
	if cursor != "" {
		if before, err = strconv.ParseInt(cursor, 10, 64); err != nil {
			return nil, "", fmt.Errorf("%w: %q is not a cursor of this list", job.ErrArguments, cursor)
		}
	}
	// The id column carries the row's number too, for the cursor.
	page, err = records(ctx, s.db, `SELECT seq || ' ' || id, data FROM tasks WHERE source = ? AND principal = ? AND seq < ?
		AND (expires IS NULL OR expires > ?) ORDER BY seq DESC LIMIT ?`, source, principal, before, time.Now().UnixMilli(), size+1)
	more := len(page) > size
	page = page[:min(len(page), size)]
	for i := range page {
		next, page[i].ID, _ = strings.Cut(page[i].ID, " ")
	}
	if !more {
		next = ""
	}
	return page, next, err
}

func (s *sqliteStore) update(ctx context.Context, id string, change func(*record)) (r record, err error) {
	err = sqlite.Transact(ctx, s.db, func(tx *sql.Tx) error {
		r, err = get(ctx, tx, id)
		if err != nil || r.State.Ended() {
			return err
		}
		r.Updated = time.Now()
		change(&r)
		var expires *int64
		if r.State.Ended() {
			expires = new(r.Created.Add(r.TTL).UnixMilli() + 1)
		}
		data, err := json.Marshal(r)
		if err == nil {
			_, err = tx.ExecContext(ctx, "UPDATE tasks SET data = ?1, expires = ?2, queued = queued AND ?2 IS NULL WHERE id = ?3", string(data), expires, id)
		}
		return err
	})
	return r, err
}

func (s *sqliteStore) claim(ctx context.Context, source string, limit limits) (record, bool, error) {
	claimed, err := records(ctx, s.db, `UPDATE tasks SET queued = 0, owner = ?2, data = json_set(data, '$.message', 'running')
		WHERE seq = (SELECT min(seq) `+fromQueued+`) AND (`+countRunning+`) < ?3 RETURNING id, data`, source, s.self, limit.workers)
	if err != nil || len(claimed) == 0 {
		return record{}, false, err
	}
	return claimed[0], true, nil
}

func (s *sqliteStore) adopt(ctx context.Context) ([]record, error) {
	owners, err := s.strings(ctx, "SELECT DISTINCT owner FROM tasks INDEXED BY tasks_owned WHERE owner IS NOT NULL AND owner != ?", s.self)
	var adopted []record
	for _, owner := range owners {
		if s.lives(owner) {
			continue
		}
		taken, failed := records(ctx, s.db, "UPDATE tasks SET owner = ? WHERE owner = ? RETURNING id, data", s.self, owner)
		adopted, err = append(adopted, taken...), errors.Join(err, failed)
	}
	return adopted, err
}

func (s *sqliteStore) lives(server string) bool {
	lock := flock.New(filepath.Join(s.dir, server))
	dead, _ := lock.TryLock()
	_ = lock.Close()
	if dead {
		_ = os.Remove(lock.Path()) // its name is never used again
	}
	return !dead
}

func (s *sqliteStore) release(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, "UPDATE tasks SET owner = NULL WHERE id = ?", id)
	return err
}

func (s *sqliteStore) expire(ctx context.Context, forget func(string)) error {
	const due = " FROM tasks INDEXED BY tasks_expiring WHERE expires <= ? AND owner IS NULL"
	now := time.Now().UnixMilli()
	ids, err := s.strings(ctx, "SELECT id"+due, now)
	if len(ids) == 0 {
		return err
	}
	for _, id := range ids {
		forget(id)
	}
	_, err = s.db.ExecContext(ctx, "DELETE"+due, now)
	return err
}

func (s *sqliteStore) nextLook(ctx context.Context, source string) (time.Time, error) {
	var (
		others  bool
		expires sql.NullInt64
	)
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 `+fromQueued+`) OR (`+countRunning+` AND owner != ?2) > 0,
		(SELECT min(expires) FROM tasks WHERE expires IS NOT NULL)`, source, s.self).Scan(&others, &expires)
	switch {
	case others || err != nil:
		return time.Now(), err
	case expires.Valid:
		return time.UnixMilli(expires.Int64), nil
	}
	return time.Time{}, nil
}
