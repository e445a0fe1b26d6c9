package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// schema holds belay's tables and River's, apart from any other program's River.
const schema = "belay"

//go:embed schema/1.sql
var firstSchema string

// migrations lead from each version to the next. A released one never changes.
var migrations = []string{firstSchema}

// The keys of the advisory locks.
const (
	migrationLock = 0x62656c6179<<8 + iota // "belay"
	admissionLock
)

// migrate returns the service's ID. Of servers that start at once, one migrates and the others wait.
func migrate(ctx context.Context, pool *pgxpool.Pool) (service string, err error) {
	// The lock is on a connection of its own, so that River can have any of the pool's.
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	err = pgx.BeginFunc(ctx, conn, func(lock pgx.Tx) error {
		// This transaction idles while the others work, which a pooler's connection may have been told to refuse.
		if _, err := lock.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = '5min'"); err != nil {
			return err
		}
		if _, err := lock.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", int64(migrationLock)); err != nil {
			return err
		}
		if err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return migrateOwn(ctx, tx, &service) }); err != nil {
			return err
		}
		migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: schema, Logger: riverLogger()})
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return err
	})
	return service, err
}

func migrateOwn(ctx context.Context, tx pgx.Tx, service *string) error {
	var hasSchema, hasTables bool
	err := tx.QueryRow(ctx, "SELECT to_regnamespace('belay') IS NOT NULL, to_regclass('belay.service') IS NOT NULL").Scan(&hasSchema, &hasTables)
	if err == nil && !hasSchema { // "IF NOT EXISTS" would need the right to make one
		_, err = tx.Exec(ctx, "CREATE SCHEMA belay")
	}
	version := 0
	if err == nil && hasTables {
		err = tx.QueryRow(ctx, "SELECT version FROM belay.service").Scan(&version)
	}
	if err != nil {
		return err
	}
	if version > len(migrations) {
		return fmt.Errorf("its schema %q has version %d, from a newer belay, and this one knows up to %d; upgrade belay", schema, version, len(migrations))
	}
	for _, step := range migrations[version:] {
		if _, err := tx.Exec(ctx, step); err != nil {
			return err
		}
	}
	return tx.QueryRow(ctx, "UPDATE belay.service SET version = $1 RETURNING id", len(migrations)).Scan(service)
}
