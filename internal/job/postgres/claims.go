package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
)

// claims turns River's deliveries into this server's tasks.
type claims struct {
	db        database
	logs      *logs
	machine   *machine
	liveness  *store.Liveness
	queue     *river.Client[pgx.Tx]
	claimable func()

	// These belong to the one goroutine that claims and adopts.
	subscribed []string
	adopted    time.Time
	// dead are the servers whose adoption may not have committed, and adoption is the token that marks its
	// rows.
	dead     []string
	adoption string
	// held are deliveries that are handled but not yet completed, which keeps River from bringing the
	// next.
	held []*arrival

	mu      sync.Mutex
	arrived []*arrival
	closed  bool
}

// An arrival is a delivery that River has brought.
type arrival struct {
	task, queue string
	id          int64
	// claim is a token that marks the row, so that a commit whose reply was lost can be recognised.
	claim string
	done  chan struct{}
}

// receive is River's worker.
func (c *claims) receive(ctx context.Context, j *river.Job[delivery]) error {
	a := &arrival{task: j.Args.Task, queue: j.Queue, id: j.ID, claim: rand.Text(), done: make(chan struct{})}
	c.mu.Lock()
	closed := c.closed
	c.arrived = append(c.arrived, a)
	c.mu.Unlock()
	if closed {
		return c.redeliver(ctx, a.task, a.id)
	}
	c.claimable()
	select {
	case <-a.done:
	case <-ctx.Done(): // it stays in c.arrived
	}
	return nil
}

func (c *claims) join(ctx context.Context, offer store.Offer) error {
	if err := c.liveness.Enter(); err != nil {
		return err
	}
	if err := c.machine.join(ctx, offer.Workers); err != nil {
		return err
	}
	return c.logs.removeUnowned(ctx)
}

func (c *claims) Claim(ctx context.Context, offer store.Offer) (store.Record, bool, error) {
	offered, err := c.subscribe(offer)
	for a := c.oldest(); a != nil && err == nil; a = c.oldest() {
		var r store.Record
		workers := offer.Workers
		if !slices.Contains(offered, a.queue) {
			workers = 0
		}
		if r, err = c.take(ctx, a, workers); err != nil && !errors.Is(err, job.ErrNoTask) {
			break
		}
		c.mu.Lock()
		c.arrived = c.arrived[1:]
		c.mu.Unlock()
		c.held = append(c.held, a)
		if err == nil {
			return r, true, nil
		}
		err = nil
	}
	if err == nil {
		err = c.askForMore(ctx, offer.Workers, offered)
	}
	return store.Record{}, false, err
}

func (c *claims) oldest() *arrival {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.arrived) == 0 {
		return nil
	}
	return c.arrived[0]
}

// subscribe subscribes to the queues of an offer, and returns them. A queue that is no longer offered is
// not removed: its next delivery is handed back, and then held.
func (c *claims) subscribe(offer store.Offer) (offered []string, err error) {
	c.machine.workers.Store(int64(offer.Workers))
	for _, runsOn := range offer.RunsOn {
		name := queueName(runsOn)
		offered = append(offered, name)
		if offer.Workers == 0 || slices.Contains(c.subscribed, name) {
			continue
		}
		if err := c.queue.Queues().Add(name, taskQueue); err != nil {
			// River keeps a queue that it could not start.
			ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
			_ = c.queue.Queues().Remove(ctx, name)
			cancel()
			return nil, err
		}
		c.subscribed = append(c.subscribed, name)
	}
	return offered, nil
}

// take claims an arrival's task. It fails with [job.ErrNoTask] if that is no longer queued, or has been
// handed back because no worker is free.
func (c *claims) take(ctx context.Context, a *arrival, workers int) (r store.Record, err error) {
	err = c.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		batch := new(pgx.Batch)
		// Locking the machine's row makes its servers count workers one at a time. It also renews the
		// lease.
		batch.Queue(renewal, c.machine.renewal()...)
		batch.Queue(`UPDATE belay.tasks SET delivery = NULL, machine = $2, owner = $3, claim = $4
			WHERE id = $1 AND (claim = $4 AND owner = $3 OR delivery IS NOT NULL AND (`+countRunning+` AND machine = $2) < $5)
			RETURNING `+columns, a.task, c.machine.id, c.liveness.Self, a.claim, workers).Query(func(rows pgx.Rows) (err error) {
			r, err = pgx.CollectOneRow(rows, scanRecord)
			return err
		})
		if err := tx.SendBatch(ctx, batch).Close(); err != nil || r.State.Ended() {
			return err
		}
		r.Claim()
		return put(ctx, tx, r)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return r, cmp.Or(c.redeliver(ctx, a.task, a.id), job.ErrNoTask)
	}
	return r, err
}

// redeliver gives a task a new delivery, if it still waits for that one.
func (c *claims) redeliver(ctx context.Context, task string, spent int64) error {
	err := c.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		r, err := one(ctx, tx, task, fmt.Sprintf("delivery = %d FOR NO KEY UPDATE", spent))
		if err != nil {
			return err
		}
		next, err := enqueue(ctx, c.queue, tx, r, againPriority)
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE belay.tasks SET delivery = $2 WHERE id = $1", task, next)
		}
		return err
	})
	if errors.Is(err, job.ErrNoTask) {
		return nil
	}
	return err
}

// askForMore lets River bring the next deliveries, if a worker is free.
func (c *claims) askForMore(ctx context.Context, workers int, offered []string) error {
	if len(c.held) == 0 {
		return nil
	}
	running, err := collect(ctx, c.db, pgx.RowTo[int], countRunning+" AND machine = $1", c.machine.id)
	if err != nil || running[0] >= workers {
		return err
	}
	c.held = slices.DeleteFunc(c.held, func(a *arrival) bool {
		wanted := slices.Contains(offered, a.queue)
		if wanted {
			close(a.done)
		}
		return wanted
	})
	return nil
}

// handBack returns the unclaimed deliveries to the queue. It is called after the last Claim.
func (c *claims) handBack(ctx context.Context) {
	c.mu.Lock()
	arrived := c.arrived
	c.arrived, c.closed = nil, true
	c.mu.Unlock()
	for _, a := range arrived {
		_ = c.redeliver(ctx, a.task, a.id) // if this fails, the maintenance job redelivers it
	}
	for _, a := range slices.Concat(c.held, arrived) {
		close(a.done)
	}
	c.held = nil
}

// Adopt queries at most once a second, since it is called before each round of claims.
func (c *claims) Adopt(ctx context.Context, _ string) ([]store.Record, error) {
	if time.Since(c.adopted) < time.Second {
		return nil, nil
	}
	if c.dead == nil {
		owners, err := collect(ctx, c.db, pgx.RowTo[string], "SELECT DISTINCT owner FROM belay.tasks WHERE machine = $1 AND owner != $2", c.machine.id, c.liveness.Self)
		if err != nil {
			return nil, err
		}
		c.dead, c.adoption = c.liveness.Dead(owners), rand.Text()
	}
	var orphans []store.Record
	if len(c.dead) > 0 {
		var err error
		orphans, err = collect(ctx, c.db, scanRecord, `UPDATE belay.tasks SET owner = $2, claim = $4
			WHERE machine = $1 AND (owner = ANY($3) OR claim = $4) RETURNING `+columns, c.machine.id, c.liveness.Self, c.dead, c.adoption)
		if err != nil {
			return nil, err
		}
	}
	c.dead, c.adopted = nil, time.Now()
	return orphans, nil
}

func (c *claims) Release(ctx context.Context, id string) error {
	_ = os.RemoveAll(c.logs.RunFolder(id)) // or the next server to start here removes it
	return c.db.exec(ctx, "UPDATE belay.tasks SET machine = NULL, owner = NULL, claim = NULL WHERE id = $1", id)
}

func (c *claims) Requeue(ctx context.Context, claimed store.Record, message string) error {
	return c.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, "SELECT "+columns+" FROM belay.tasks WHERE id = $1 AND owner = $2 FOR NO KEY UPDATE", claimed.ID, c.liveness.Self) // the rows have its error
		held, err := pgx.CollectRows(rows, scanRecord)
		if err != nil || len(held) == 0 || held[0].FailedStarts != claimed.FailedStarts {
			return err
		}
		r := held[0]
		var next *int64
		if !r.State.Ended() {
			r.Unclaim(message)
			id, err := enqueue(ctx, c.queue, tx, r, againPriority)
			if err != nil {
				return err
			}
			next = &id
		}
		if _, err := tx.Exec(ctx, "UPDATE belay.tasks SET delivery = $2, machine = NULL, owner = NULL, claim = NULL WHERE id = $1", r.ID, next); err != nil {
			return err
		}
		return put(ctx, tx, r)
	})
}

// NextPoll polls because of this machine's other servers, whose deaths and free workers are not announced.
func (c *claims) NextPoll(context.Context, string) (time.Time, error) {
	return time.Now().Add(3 * time.Second), nil
}
