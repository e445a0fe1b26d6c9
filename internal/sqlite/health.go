package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// StartAnew is the remedy for a damaged database.
const StartAnew = "move it away, with its -wal file if there is one, and belay starts a new one"

// checkSize refuses what SQLite would take for a new database, and write over.
func checkSize(path string) error {
	const smallestPage = 512
	info, err := os.Stat(path)
	if err != nil || info.Size() >= smallestPage {
		return nil //nolint:nilerr // a missing file is new, and opening reports any other fault
	}
	if wal, err := os.Stat(path + "-wal"); info.Size() > 0 || err == nil && wal.Size() > 0 {
		return fmt.Errorf("it is damaged (only %d bytes are left); %s", info.Size(), StartAnew)
	}
	return nil
}

// Advise adds the remedy to an error of SQLite's.
func Advise(err error) error {
	cause, ok := err.(*sqlite.Error) //nolint:errorlint // a wrapped one has its remedy
	if !ok {
		return err
	}
	switch cause.Code() & 0xff {
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		return fmt.Errorf("%w; the file is damaged: %s", err, StartAnew)
	case codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN, codes.SQLITE_PERM:
		return fmt.Errorf("%w; check the permissions of the file and its folder", err)
	case codes.SQLITE_FULL, codes.SQLITE_IOERR:
		return fmt.Errorf("%w; check the disk and its free space", err)
	}
	return err
}

// Check reads the whole database, and makes sure that it could be written.
func Check(ctx context.Context, db *sql.DB) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return Advise(err)
	}
	if verdict != "ok" {
		return fmt.Errorf("it is damaged (%s); %s", verdict, StartAnew)
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return Advise(err)
	}
	_, err = tx.ExecContext(ctx, "CREATE TABLE trial (a)")
	return errors.Join(Advise(err), tx.Rollback())
}
