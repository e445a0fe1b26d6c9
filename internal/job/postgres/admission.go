package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/belay/belay/internal/job/store"
)

// inFlight is an upper bound on the tasks that are being added at any one time. While the queued tasks'
// sequence numbers span less than the limit by that much, no count is needed.
const inFlight = 1000

// An admission is a way to check whether a new task fits into the queue.
type admission struct {
	lock string
	// unseen counts the tasks that others may be adding.
	unseen string
}

var (
	// concurrent lets commits overlap. It counts each older transaction that is still open as a task, so
	// the youngest of several concurrent adds has counted all the others.
	concurrent = admission{"pg_advisory_xact_lock_shared", `SELECT count(*) + greatest(0,
		pg_current_xact_id()::text::bigint - pg_snapshot_xmax(pg_current_snapshot())::text::bigint)
		FROM pg_snapshot_xip(pg_current_snapshot()) running WHERE running < pg_current_xact_id()`}
	// exclusive waits for the other adds to commit, and so is exact.
	exclusive = admission{"pg_advisory_xact_lock", "SELECT 0"}
)

var errTooClose = errors.New("the queue is too nearly full to tell")

// admit runs after the insert, so the count includes the new task.
func (a admission) admit(ctx context.Context, tx pgx.Tx, limit store.Limits) error {
	var queued, unseen, free int
	batch := new(pgx.Batch)
	batch.Queue("SELECT "+a.lock+"($1)", int64(admissionLock))
	batch.Queue(`SELECT (` + countQueued + `), (` + a.unseen + `), coalesce(sum(workers), 0),
		coalesce(sum(greatest(0, workers - (` + countRunning + ` AND machine = m.id))), 0)
		FROM belay.machines m WHERE seen + lease > now()`).QueryRow(func(row pgx.Row) error {
		return row.Scan(&queued, &unseen, &limit.Workers, &free)
	})
	switch err := tx.SendBatch(ctx, batch).Close(); {
	case err != nil:
		return err
	case queued-free > limit.Queue:
		return limit.Full()
	case queued-free+unseen > limit.Queue:
		return errTooClose
	}
	return nil
}
