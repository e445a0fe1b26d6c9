package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/session"
)

const maintenanceInterval = 5 * time.Second

// A maintenanceRound is the River job that one server gets at each interval.
type maintenanceRound struct{}

func (maintenanceRound) Kind() string { return "belay_maintenance" }

// maintenance handles the tasks that no living server owns. Two rounds at once do no harm.
type maintenance struct {
	db     database
	claims *claims
	lost   func(store.Record)
}

func (m *maintenance) run(ctx context.Context, _ *river.Job[maintenanceRound]) error {
	return errors.Join(m.redeliver(ctx), m.failLost(ctx), m.expire(ctx))
}

// redeliver is for the tasks whose server died between River's delivery and its claim.
func (m *maintenance) redeliver(ctx context.Context) error {
	type stuck struct {
		Task     string
		Delivery int64
	}
	found, err := collect(ctx, m.db, pgx.RowToStructByPos[stuck], `SELECT id, delivery FROM belay.tasks t WHERE delivery IS NOT NULL
		AND NOT EXISTS (SELECT FROM belay.river_job j WHERE j.id = t.delivery AND (j.state = 'available' OR j.attempted_at > now() - interval '2 seconds'))
		LIMIT 1000`)
	for _, s := range found {
		err = cmp.Or(err, m.claims.redeliver(ctx, s.Task, s.Delivery))
	}
	return err
}

// failLost fails the tasks of machines whose lease has run out. During a database outage no machine can
// renew, so a lease counts as run out only if this machine was connected for all of it. A database restart
// also resets that, since it may be too short to show in this machine's lease and still outlast another's.
// The rows keep their machine, so that it stops their commands if it returns.
func (m *maintenance) failLost(ctx context.Context) error {
	var lost []store.Record
	err := m.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `SELECT `+columns+` FROM belay.tasks WHERE machine IS NOT NULL AND expires IS NULL AND machine IN (
			SELECT gone.id FROM belay.machines gone, belay.machines self
			WHERE self.id = $1 AND self.seen + self.lease / 2 > now()
			AND greatest(gone.seen, self.since, pg_postmaster_start_time()) + gone.lease < now())
			LIMIT 500 FOR NO KEY UPDATE SKIP LOCKED`, m.claims.machine.id) // the rows have its error
		lost, err = pgx.CollectRows(rows, scanRecord)
		for i := 0; i < len(lost) && err == nil; i++ {
			r := &lost[i]
			r.Updated = time.Now()
			r.End(session.Failed, fmt.Sprintf("outcome unknown: the machine %s stopped answering while the job ran; it is not run again", r.Machine), nil)
			err = put(ctx, tx, *r)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, r := range lost {
		m.lost(r)
	}
	return nil
}

func (m *maintenance) expire(ctx context.Context) error {
	return m.db.exec(ctx, `WITH expired AS (DELETE FROM belay.tasks WHERE seq = ANY (ARRAY(
			SELECT seq FROM belay.tasks WHERE expires <= now()
			AND (machine IS NULL OR machine NOT IN (SELECT id FROM belay.machines WHERE seen + lease > now()))
			ORDER BY expires LIMIT 2000 FOR UPDATE SKIP LOCKED)))
		DELETE FROM belay.machines m WHERE seen < now() - interval '30 days' AND NOT EXISTS (SELECT FROM belay.tasks WHERE machine = m.id)`)
}
