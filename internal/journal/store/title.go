package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/belay/belay/internal/sqlite"
)

// Only a session's writer can log a new title. If that is another process, which cannot be asked to, the
// title waits in the column sessions.pending_title. Lists show it at once, and the next writer logs it.
// The column is added when it is first needed, without a new version of the format, as more_dirs is.

const pendingTitleColumn = "pending_title"

// SetPendingTitle stores a title for a session that another process writes.
func (s *Store) SetPendingTitle(id, title string) error {
	if err := s.Unwritable(); err != nil {
		return err
	}
	return s.writer.transact(func(ctx context.Context, tx *sql.Tx) error {
		if err := addPendingTitleColumn(ctx, tx, s.Files); err != nil {
			return err
		}
		found, err := sqlite.Strings(ctx, tx, "UPDATE sessions SET pending_title = ? WHERE id = ? RETURNING id", title, id)
		if err == nil && len(found) == 0 {
			return fmt.Errorf("%w: %q", ErrNotFound, id)
		}
		return err
	})
}

func addPendingTitleColumn(ctx context.Context, tx *sql.Tx, f Files) error {
	if done, err := hasColumn(ctx, tx, pendingTitleColumn); done || err != nil {
		return err
	}
	if err := addMoreDirsColumn(ctx, tx, f); err != nil { // scanInfo relies on their order
		return err
	}
	_, err := tx.ExecContext(ctx, "ALTER TABLE sessions ADD COLUMN pending_title TEXT")
	return err
}

// PendingTitle returns the title that waits to be logged, or "".
func (s *Store) PendingTitle(ctx context.Context, id string) (title string) {
	_ = s.db.QueryRowContext(ctx, "SELECT pending_title FROM sessions WHERE id = ?", id).Scan(&title) // mostly there is no such column
	return title
}

// DropPendingTitle forgets a title that has been logged or replaced. A later one stays.
func (s *Store) DropPendingTitle(id, title string) error {
	if title == "" {
		return nil
	}
	if err := s.Unwritable(); err != nil {
		return err
	}
	return s.writer.transact(func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE sessions SET pending_title = NULL WHERE id = ? AND pending_title = ?", id, title)
		return err
	})
}

func (s *Store) withPendingTitle(ctx context.Context) ([]string, error) {
	if exists, err := hasColumn(ctx, s.db, pendingTitleColumn); !exists {
		return nil, err
	}
	return sqlite.Strings(ctx, s.db, "SELECT id FROM sessions WHERE pending_title IS NOT NULL")
}
