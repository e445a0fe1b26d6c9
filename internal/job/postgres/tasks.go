package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
)

// tasks has the operations on task rows that any process can use, server or not.
type tasks struct {
	db    database
	queue *river.Client[pgx.Tx]
}

const (
	// columns are those that scanRecord reads.
	columns   = "seq, id, delivery IS NOT NULL, data"
	unexpired = "(expires IS NULL OR expires > now())"
	// Without these conditions in a statement, the planner may scan every task. ORDER BY forces a plain
	// index scan, which also drops the index entries of tasks that have started.
	countQueued  = "SELECT count(*) FROM (SELECT FROM belay.tasks WHERE delivery IS NOT NULL ORDER BY seq) queued"
	countRunning = "SELECT count(*) FROM belay.tasks WHERE machine IS NOT NULL"
)

func scanRecord(row pgx.CollectableRow) (r store.Record, err error) {
	var data []byte
	if err = row.Scan(&r.Seq, &r.ID, &r.Queued, &data); err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// one returns the record with this ID, if it meets the condition.
func one(ctx context.Context, from querier, id, condition string) (store.Record, error) {
	if !utf8.ValidString(id) || strings.ContainsRune(id, 0) { // the database would refuse it
		return store.Record{}, job.ErrNoTask
	}
	rows, _ := from.Query(ctx, "SELECT "+columns+" FROM belay.tasks WHERE id = $1 AND "+condition, id) // the rows have its error
	r, err := pgx.CollectOneRow(rows, scanRecord)
	if errors.Is(err, pgx.ErrNoRows) {
		err = job.ErrNoTask
	}
	return r, err
}

// put writes a record whose row is locked, and announces that.
func put(ctx context.Context, tx pgx.Tx, r store.Record) error {
	data, err := json.Marshal(r)
	if err == nil {
		_, err = tx.Exec(ctx, `UPDATE belay.tasks SET data = $2, expires = $3, delivery = CASE WHEN $3::timestamptz IS NULL THEN delivery END
			WHERE id = $1 RETURNING pg_notify('`+changes+`', id)`, r.ID, data, r.Expires())
	}
	return err
}

// errUnsure is not a [job.ErrUnavailable], since a retry might run the job a second time.
var errUnsure = errors.New("the database went away as the task was being stored, so it may or may not run; look at the list of tasks before you try again")

func (t *tasks) Add(ctx context.Context, r store.Record, limit store.Limits) error {
	err := t.add(ctx, r, limit, concurrent)
	if errors.Is(err, errTooClose) {
		err = t.add(ctx, r, limit, exclusive)
	}
	return err
}

func (t *tasks) add(ctx context.Context, r store.Record, limit store.Limits, how admission) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	committing := false
	err = t.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		delivery, err := enqueue(ctx, t.queue, tx, r, newPriority)
		if err != nil {
			return err
		}
		var span int64
		err = tx.QueryRow(ctx, `INSERT INTO belay.tasks (id, source, principal, delivery, data) VALUES ($1, $2, $3, $4, $5)
			RETURNING seq - coalesce((SELECT min(seq) FROM belay.tasks WHERE delivery IS NOT NULL), seq)`,
			r.ID, r.Source, r.Principal, delivery, data).Scan(&span)
		if err == nil && span+inFlight > int64(limit.Queue) {
			err = how.admit(ctx, tx, limit)
		}
		committing = err == nil
		return err
	})
	if !committing || !errors.Is(err, job.ErrUnavailable) {
		return err
	}
	if _, err := t.Get(ctx, r.ID); err != nil {
		return errUnsure
	}
	return nil
}

func (t *tasks) Get(ctx context.Context, id string) (r store.Record, err error) {
	err = t.db.do(ctx, func(ctx context.Context) error {
		r, err = one(ctx, t.db.pool, id, unexpired)
		return err
	})
	return r, err
}

func (t *tasks) List(ctx context.Context, of store.Filter, cursor string) (page []store.Record, next string, err error) {
	before, err := store.ParseCursor(cursor)
	if err != nil {
		return nil, "", err
	}
	whose, args := "", []any{of.Source, before, store.PageSize + 1}
	if !of.Everyone {
		whose, args = " AND principal = $4", append(args, of.Principal)
	}
	found, err := collect(ctx, t.db, scanRecord,
		"SELECT "+columns+" FROM belay.tasks WHERE source = $1 AND seq < $2 AND "+unexpired+whose+" ORDER BY seq DESC LIMIT $3", args...)
	page, next = store.Page(found)
	return page, next, err
}

func (t *tasks) Update(ctx context.Context, id string, change func(*store.Record)) (r store.Record, err error) {
	err = t.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		r, err = one(ctx, tx, id, unexpired+" FOR NO KEY UPDATE")
		if err != nil || r.State.Ended() {
			return err
		}
		r.Updated = time.Now()
		change(&r)
		return put(ctx, tx, r)
	})
	return r, err
}

// Depth counts all tasks: a service has one source.
func (t *tasks) Depth(ctx context.Context, _ string) (d store.Depth, err error) {
	err = t.db.do(ctx, func(ctx context.Context) error {
		return t.db.pool.QueryRow(ctx, "SELECT ("+countQueued+"), ("+countRunning+" AND expires IS NULL)").Scan(&d.Queued, &d.Running)
	})
	return d, err
}
