package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"time"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/sqlite"
)

func (s *SQLite) Join(context.Context, Offer) error { return s.liveness.Enter() }

// Claim ignores labels: a server with this store accepts only what its machine can run.
func (s *SQLite) Claim(ctx context.Context, offer Offer) (r Record, ok bool, err error) {
	err = sqlite.Transact(ctx, s.db, func(tx *sql.Tx) error {
		claimed, err := records(ctx, tx, `UPDATE tasks SET queued = 0, owner = ?2
			WHERE seq = (SELECT min(seq) `+fromQueued+`) AND (`+countRunning+`) < ?3 RETURNING `+columns, offer.Source, s.liveness.Self, offer.Workers)
		if err != nil || len(claimed) == 0 {
			return err
		}
		r, ok = claimed[0], true
		r.Claim()
		return put(ctx, tx, r)
	})
	return r, ok && err == nil, err
}

func (s *SQLite) Adopt(ctx context.Context, source string) (adopted []Record, err error) {
	owners, err := sqlite.Strings(ctx, s.db, "SELECT DISTINCT owner FROM tasks INDEXED BY tasks_owned WHERE owner IS NOT NULL AND owner != ?", s.liveness.Self)
	for _, owner := range s.liveness.Dead(owners) {
		// Only a server of the same source can launch a task, so another source's is queued again. Its
		// runner's folder keeps it from running twice.
		if _, failed := s.db.ExecContext(ctx, `UPDATE tasks SET owner = NULL, queued = 1, data = json_set(data, '$.message', ?)
			WHERE owner = ? AND source != ? AND expires IS NULL AND data ->> '$.launching'`, job.QueuedMessage, owner, source); failed != nil {
			return adopted, failed
		}
		taken, failed := records(ctx, s.db, "UPDATE tasks SET owner = ? WHERE owner = ? RETURNING "+columns, s.liveness.Self, owner)
		adopted, err = append(adopted, taken...), errors.Join(err, failed)
	}
	return adopted, err
}

func (s *SQLite) Release(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, "UPDATE tasks SET owner = NULL WHERE id = ?", id)
	return err
}

func (s *SQLite) Requeue(ctx context.Context, claimed Record, message string) error {
	return sqlite.Transact(ctx, s.db, func(tx *sql.Tx) error {
		held, err := records(ctx, tx, "SELECT "+columns+" FROM tasks WHERE id = ? AND owner = ?", claimed.ID, s.liveness.Self)
		if err != nil || len(held) == 0 || held[0].FailedStarts != claimed.FailedStarts {
			return err
		}
		r := held[0]
		if _, err := tx.ExecContext(ctx, "UPDATE tasks SET owner = NULL, queued = expires IS NULL WHERE id = ?", r.ID); err != nil || r.State.Ended() {
			return err
		}
		r.Unclaim(message)
		return put(ctx, tx, r)
	})
}

func (s *SQLite) Expire(ctx context.Context) error {
	const due = " FROM tasks INDEXED BY tasks_expiring WHERE expires <= ? AND owner IS NULL"
	now := time.Now().UnixMilli()
	ids, err := sqlite.Strings(ctx, s.db, "SELECT id"+due, now)
	if len(ids) == 0 {
		return err
	}
	for _, id := range ids {
		_ = os.RemoveAll(s.RunFolder(id)) // a folder that stays costs only space
	}
	_, err = s.db.ExecContext(ctx, "DELETE"+due, now)
	return err
}

func (s *SQLite) NextPoll(ctx context.Context, source string) (time.Time, error) {
	var (
		others  bool
		expires sql.NullInt64
	)
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 `+fromQueued+`) OR (`+countRunning+` AND owner != ?2) > 0,
		(SELECT min(expires) FROM tasks WHERE expires IS NOT NULL)`, source, s.liveness.Self).Scan(&others, &expires)
	switch {
	case others || err != nil:
		return time.Now(), err
	case expires.Valid:
		return time.UnixMilli(expires.Int64), nil
	}
	return time.Time{}, nil
}
