package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// This file adds timeouts for River, whose statements do not go through [database].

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
