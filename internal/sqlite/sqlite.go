// Package sqlite opens belay's databases: private, durable, shared between processes, and migrated to the
// current format.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
)

// Open opens or creates the database at path. The format's version is the
// number of migrations applied; a released migration is never edited.
func Open(ctx context.Context, path string, migrations []string) (*sql.DB, error) {
	db, err := open(ctx, path, migrations)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, migrations []string) (*sql.DB, error) {
	path, err := filepath.Abs(path) // a file URI has no relative form
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Processes that switch a new file to WAL at the same time get SQLITE_BUSY without waiting, so they
	// take turns under a file lock. The wait is bounded, in case its holder is suspended.
	setup := flock.New(path + ".setup")
	waiting, cancel := context.WithTimeout(ctx, LockTimeout)
	defer cancel()
	if _, err := setup.TryLockContext(waiting, 2*time.Millisecond); err != nil && (ctx.Err() != nil || waiting.Err() == nil) {
		return nil, err
	}
	defer setup.Close()
	if err := checkSize(path); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by all, and its journal likewise. An
	// existing file is not opened: closing it would drop this process's locks.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = f.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	// As durable as fsync, and it does not wait for the file's timestamps.
	_, _ = sqlite.Fdatasync(true) // macOS and Windows have none
	// What is deleted is overwritten where that costs nothing. Shrink removes the rest.
	pragmas := []string{"busy_timeout(10000)", "synchronous(FULL)", "foreign_keys(1)", "secure_delete(FAST)"}
	db, err := sql.Open("sqlite", address(path, url.Values{"_txlock": {"immediate"}, "_pragma": pragmas}))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db, migrations); err != nil {
		return nil, errors.Join(Advise(err), db.Close())
	}
	return db, nil
}

// LockTimeout is how long to wait for another process before assuming that it is suspended.
const LockTimeout = 3 * time.Second

// OpenToRead opens a database where nothing can be written, not even SQLite's own index.
func OpenToRead(ctx context.Context, path string, format int) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	query := url.Values{"mode": {"ro"}}
	if wal, err := os.Stat(path + "-wal"); err != nil || wal.Size() == 0 {
		query.Set("immutable", "1") // the file itself has all there is
	}
	db, err := sql.Open("sqlite", address(path, query))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	var version int
	if err = db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err == nil && version != format {
		err = fmt.Errorf("its format is %d", version)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func address(path string, query url.Values) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	return uri.String()
}

func migrate(ctx context.Context, db *sql.DB, migrations []string) error {
	if missing, err := pendingMigrations(db.QueryRowContext(ctx, "PRAGMA user_version"), migrations); len(missing) == 0 {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL"); err != nil {
		return err
	}
	return Transact(ctx, db, func(tx *sql.Tx) error { return upgrade(ctx, tx, migrations) })
}

// upgrade reads the version under the lock, since a slow process may have migrated meanwhile.
func upgrade(ctx context.Context, tx *sql.Tx, migrations []string) error {
	missing, err := pendingMigrations(tx.QueryRowContext(ctx, "PRAGMA user_version"), migrations)
	if len(missing) > 0 {
		_, err = tx.ExecContext(ctx, fmt.Sprintf("%s;\nPRAGMA user_version=%d", strings.Join(missing, ";\n"), len(migrations)))
	}
	return err
}

// pendingMigrations returns the migrations that come after a database's version.
func pendingMigrations(userVersion *sql.Row, migrations []string) ([]string, error) {
	var version int
	if err := userVersion.Scan(&version); err != nil {
		return nil, err
	}
	if version < 0 {
		return nil, fmt.Errorf("its format %d is none of belay's; %s", version, StartAnew)
	}
	if version > len(migrations) {
		return nil, fmt.Errorf("a newer belay wrote it (format %d; this one reads up to %d): upgrade belay", version, len(migrations))
	}
	return migrations[version:], nil
}

// Transact runs change in one transaction, which is on disk when it returns nil.
func Transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return Advise(err)
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the first error is the cause
		return Advise(err)
	}
	return Advise(tx.Commit())
}

// Collect runs a query and scans each row. With an error, it returns the rows before it.
func Collect[T any](ctx context.Context, db Querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, Advise(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		v, err := scan(rows)
		if err != nil {
			return all, err
		}
		all = append(all, v)
	}
	return all, Advise(rows.Err())
}

// Strings is [Collect] for a query of one column of text.
func Strings(ctx context.Context, db Querier, query string, args ...any) ([]string, error) {
	return Collect(ctx, db, func(rows *sql.Rows) (text string, err error) {
		err = rows.Scan(&text)
		return text, err
	}, query, args...)
}

// A Querier is a database or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}
