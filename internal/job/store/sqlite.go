package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/process/runner"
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

// SQLite is the [Store] of one machine. A command's log stays in its runner's folder.
type SQLite struct {
	db       *sql.DB
	state    string
	liveness *Liveness
}

// OpenSQLite opens the store in a state folder.
func OpenSQLite(ctx context.Context, state string) (*SQLite, error) {
	db, err := sqlite.Open(ctx, filepath.Join(state, "jobs.db"), migrations)
	if err != nil {
		return nil, err
	}
	return &SQLite{db: db, state: state, liveness: NewLiveness(state)}, nil
}

// CheckSQLite says what is wrong with the store of jobs in a state folder, if there is one.
func CheckSQLite(ctx context.Context, dir string) error {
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

func (s *SQLite) Close() error { return errors.Join(s.db.Close(), s.liveness.Leave()) }

// columns are those that records reads.
const columns = "seq, id, queued, data"

func records(ctx context.Context, db sqlite.Querier, query string, args ...any) ([]Record, error) {
	return sqlite.Collect(ctx, db, func(rows *sql.Rows) (r Record, err error) {
		var data sql.RawBytes
		if err = rows.Scan(&r.Seq, &r.ID, &r.Queued, &data); err == nil {
			err = json.Unmarshal(data, &r)
		}
		return r, err
	}, query, args...)
}

func (s *SQLite) Add(ctx context.Context, r Record, limit Limits) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	// A queued task for which a worker is free takes no place in the queue.
	result, err := s.db.ExecContext(ctx, `INSERT INTO tasks (source, id, principal, queued, data) SELECT ?1, ?2, ?3, 1, ?4
		WHERE (SELECT count(*) `+fromQueued+`) < ?5 + max(0, ?6 - (`+countRunning+`))`,
		r.Source, r.ID, r.Principal, string(data), limit.Queue, limit.Workers)
	if err != nil {
		return fmt.Errorf("store the task: %w", err)
	}
	if added, _ := result.RowsAffected(); added == 0 {
		return limit.Full()
	}
	return nil
}

func (s *SQLite) Get(ctx context.Context, id string) (Record, error) { return get(ctx, s.db, id) }

func get(ctx context.Context, db sqlite.Querier, id string) (Record, error) {
	found, err := records(ctx, db, "SELECT "+columns+" FROM tasks WHERE id = ? AND (expires IS NULL OR expires > ?)", id, time.Now().UnixMilli())
	if err == nil && len(found) == 0 {
		err = job.ErrNoTask
	}
	if err != nil {
		return Record{}, err
	}
	return found[0], nil
}

func (s *SQLite) List(ctx context.Context, of Filter, cursor string) (page []Record, next string, err error) {
	before, err := ParseCursor(cursor)
	if err != nil {
		return nil, "", err
	}
	whose := "source = ?1 AND principal = ?2"
	if of.Everyone {
		whose = "+source = ?1" // the + makes SQLite scan in row order, and not use the index of principals
	}
	found, err := records(ctx, s.db, "SELECT "+columns+" FROM tasks WHERE "+whose+` AND seq < ?3
		AND (expires IS NULL OR expires > ?4) ORDER BY seq DESC LIMIT ?5`, of.Source, of.Principal, before, time.Now().UnixMilli(), PageSize+1)
	page, next = Page(found)
	return page, next, err
}

func (s *SQLite) Update(ctx context.Context, id string, change func(*Record)) (r Record, err error) {
	err = sqlite.Transact(ctx, s.db, func(tx *sql.Tx) error {
		r, err = get(ctx, tx, id)
		if err != nil || r.State.Ended() {
			return err
		}
		r.Updated = time.Now()
		change(&r)
		return put(ctx, tx, r)
	})
	return r, err
}

func put(ctx context.Context, tx *sql.Tx, r Record) error {
	var expires *int64
	if at := r.Expires(); at != nil {
		expires = new(at.UnixMilli())
	}
	data, err := json.Marshal(r)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE tasks SET data = ?1, expires = ?2, queued = queued AND ?2 IS NULL WHERE id = ?3", string(data), expires, r.ID)
	}
	return err
}

func (s *SQLite) Depth(ctx context.Context, source string) (d Depth, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT (SELECT count(*) "+fromQueued+"), ("+countRunning+")", source).Scan(&d.Queued, &d.Running)
	return d, err
}

func (s *SQLite) RunFolder(id string) string { return filepath.Join(s.state, "jobs", "runs", id) }

func (s *SQLite) ShareLog(_ context.Context, _ string, status runner.Status, _ int64) (int64, error) {
	return status.Size, nil
}

func (s *SQLite) OpenLog(_ context.Context, id string) (io.ReadCloser, error) {
	run := runner.Attach(s.RunFolder(id))
	return run.OpenOutput(run.Peek(), runner.MaxLog), nil
}
