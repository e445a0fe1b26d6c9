package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/belay/belay/internal/job/store"
)

// A delivery is the River job that brings a task to a machine.
type delivery struct {
	Task string `json:"task"`
}

func (delivery) Kind() string { return "belay_delivery" }

// A task that is delivered again goes ahead of the new ones.
const (
	againPriority = 1
	newPriority   = 2
)

// queueName returns River's queue for the tasks that need these labels. A name has at most 64 characters.
func queueName(runsOn []string) string {
	sum := sha256.Sum256([]byte(strings.Join(runsOn, "\x00")))
	return "tasks_" + hex.EncodeToString(sum[:8])
}

// enqueue returns the ID of a new delivery.
func enqueue(ctx context.Context, queue *river.Client[pgx.Tx], tx pgx.Tx, r store.Record, priority int) (int64, error) {
	inserted, err := queue.InsertTx(ctx, tx, delivery{r.ID}, &river.InsertOpts{Queue: queueName(r.RunsOn), Priority: priority})
	if err != nil {
		return 0, err
	}
	return inserted.Job.ID, nil
}

// taskQueue has one River worker, which a full machine keeps busy so that River delivers no more to it.
// The poll covers a lost notification.
var taskQueue = river.QueueConfig{MaxWorkers: 1, FetchPollInterval: time.Second}

func newRiver(pool *pgxpool.Pool, c *claims, m *maintenance) (*river.Client[pgx.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(c.receive))
	river.AddWorker(workers, river.WorkFunc(m.run))
	const maintenanceQueue = "maintenance"
	return river.NewClient(riverpgxv5.New(pool), &river.Config{
		Schema: schema, Logger: riverLogger(), Workers: workers,
		Queues: map[string]river.QueueConfig{maintenanceQueue: {MaxWorkers: 1, FetchPollInterval: maintenanceInterval}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(maintenanceInterval), func() (river.JobArgs, *river.InsertOpts) {
			return maintenanceRound{}, &river.InsertOpts{Queue: maintenanceQueue}
		}, &river.PeriodicJobOpts{RunOnStart: true})},
		// It also spaces the notifications of the server that inserts.
		FetchCooldown: time.Millisecond,
		// River does not retry: the maintenance job redelivers, based on belay's own rows.
		MaxAttempts: 1, JobTimeout: 10 * time.Minute,
		CompletedJobRetentionPeriod: time.Minute, DiscardedJobRetentionPeriod: time.Hour,
	})
}

// riverLogger keeps River off stdout, and to the debug level: belay reports an outage itself.
func riverLogger() *slog.Logger { return slog.New(debugOnly{slog.Default().Handler()}) }

type debugOnly struct{ slog.Handler }

func (h debugOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, slog.LevelDebug)
}

// River's statements do not go through [database], so they get their timeouts here.

// deadlines gives each statement that has no deadline one of [queryTimeout]. River fetches without any, so
// after a cut connection its machine would take no more work, and could not shut down.
type deadlines struct{}

type cancelKey struct{}

func (deadlines) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	if _, has := ctx.Deadline(); has {
		return ctx
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	return context.WithValue(ctx, cancelKey{}, cancel)
}

func (deadlines) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	if cancel, ok := ctx.Value(cancelKey{}).(context.CancelFunc); ok {
		cancel()
	}
}

// dropAbandoned makes the database end a transaction whose client is silent. Otherwise one from River's
// leader election would keep its lock, and no server would run the maintenance.
func dropAbandoned(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = '4s'")
	return err
}
