package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// StartAnew is the remedy for a damaged database.
const StartAnew = "move it away, with its -wal file if there is one, and belay starts a new one"

// checkSize refuses a truncated file, which SQLite would treat as a new database and overwrite.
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
	cause, ok := err.(*sqlite.Error) //nolint:errorlint // a wrapped error already has its remedy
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
	case codes.SQLITE_BUSY:
		return fmt.Errorf("%w; another belay may be suspended, so bring that back or end it", err)
	}
	return err
}

func hasCode(err error, wanted ...int) bool {
	cause, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(wanted, cause.Code()&0xff)
}

// IsBusy reports whether another process holds the lock for writing.
func IsBusy(err error) bool { return hasCode(err, codes.SQLITE_BUSY) }

// IsUnwritable reports whether the disk is full, or the place read-only.
func IsUnwritable(err error) bool {
	return hasCode(err, codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN, codes.SQLITE_PERM) ||
		errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOSPC)
}

// Shrink returns the pages of deleted rows to the file system, which also removes their content. It works
// in steps of this many pages, each of which needs about that much free space.
func Shrink(ctx context.Context, db *sql.DB, step int) error {
	var incremental, free int
	if err := db.QueryRowContext(ctx, "PRAGMA auto_vacuum").Scan(&incremental); err != nil {
		return Advise(err)
	}
	script := fmt.Sprintf("PRAGMA incremental_vacuum(%d)", step)
	if incremental == 0 { // an older belay has made it, so it is rewritten once
		script = "PRAGMA auto_vacuum=INCREMENTAL; VACUUM"
	}
	for before := math.MaxInt; ; before = free {
		if err := Checkpoint(ctx, db); err != nil {
			return err
		}
		if err := db.QueryRowContext(ctx, "PRAGMA freelist_count").Scan(&free); err != nil || free == 0 || free >= before {
			return Advise(err)
		}
		// The pragma frees one page for each result row that is read.
		if _, err := Collect(ctx, db, func(*sql.Rows) (bool, error) { return true, nil }, script); err != nil {
			return err
		}
	}
}

// Checkpoint empties the write-ahead log, unless another process is reading it.
func Checkpoint(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	return Advise(err)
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
