package postgres

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/lifetime"
)

// A database runs statements within [queryTimeout], and tells an outage from other errors.
type database struct{ pool *pgxpool.Pool }

// A querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func (db database) do(ctx context.Context, use func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err := use(limited)
	if err == nil || ctx.Err() != nil || !isOutage(err) {
		return err
	}
	slog.Debug("the database is away", "error", err) // a client need not learn its address
	return job.ErrUnavailable
}

// begin makes the database abort a transaction whose connection is cut, which releases its locks.
var begin = pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '4s'"}

func (db database) transact(ctx context.Context, change func(context.Context, pgx.Tx) error) error {
	return db.do(ctx, func(ctx context.Context) error {
		return pgx.BeginTxFunc(ctx, db.pool, begin, func(tx pgx.Tx) error { return change(ctx, tx) })
	})
}

func (db database) exec(ctx context.Context, statement string, args ...any) error {
	return db.do(ctx, func(ctx context.Context) error {
		_, err := db.pool.Exec(ctx, statement, args...)
		return err
	})
}

func collect[T any](ctx context.Context, db database, scan pgx.RowToFunc[T], query string, args ...any) (found []T, err error) {
	err = db.do(ctx, func(ctx context.Context) error {
		rows, _ := db.pool.Query(ctx, query, args...) // the rows have its error
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	return found, err
}

func isOutage(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// These classes are connection, conflict, resources, shutdown, and a standby or an aborted
		// transaction.
		return slices.Contains([]string{"08", "40", "53", "57", "25"}, refusal.Code[:2])
	}
	_, onNetwork := errors.AsType[net.Error](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return onNetwork || connecting || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || pgconn.SafeToRetry(err) || pgconn.Timeout(err)
}

// changes is the channel on which the ID of each changed task is announced.
const changes = "belay_tasks"

// listen calls changed for each notification until ctx ends. Polling finds what it misses, as behind a
// connection pooler.
func listen(ctx context.Context, pool *pgxpool.Pool, changed func(id string)) {
	_ = lifetime.Retry(ctx, job.RetryPause, lifetime.AnyError, func() error {
		err := listenOnce(ctx, pool, changed)
		slog.Debug("not listening for changes", "error", err)
		return err
	})
}

func listenOnce(ctx context.Context, pool *pgxpool.Pool, changed func(id string)) error {
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for {
		// Repeating LISTEN after a silence also checks that the connection is alive.
		limited, cancel := context.WithTimeout(ctx, queryTimeout)
		_, err := conn.Exec(limited, "LISTEN "+changes)
		cancel()
		if err != nil {
			return err
		}
		limited, cancel = context.WithTimeout(ctx, 2*queryTimeout)
		for n, err := conn.WaitForNotification(limited); err == nil; n, err = conn.WaitForNotification(limited) {
			changed(n.Payload)
		}
		cancel()
	}
}
