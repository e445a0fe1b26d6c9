package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/sqlite"
)

// Delete erases a session that has no writer, and gives its space back.
func (s *Store) Delete(ctx context.Context, id string) error {
	if _, err := s.Info(ctx, id); err != nil || s.Unwritable() != nil {
		return cmp.Or(err, s.Unwritable())
	}
	step := 4096
	err := erase(ctx, s, id, deleteAtOnce)
	if sqlite.IsUnwritable(err) {
		s.FreeReserve()
		step, err = 16, erase(ctx, s, id, deleteInSteps)
	}
	if err != nil {
		return err
	}
	if err := sqlite.Shrink(ctx, s.db, step); err != nil {
		s.FreeReserve()
		if sqlite.Shrink(ctx, s.db, 16) != nil {
			slog.Warn("a deleted session's pages stay in the store until the next is deleted", "error", err)
		}
	}
	return nil
}

// Wipe removes the last traces of deleted sessions from the database's file. It reads that whole, so it is called once for many deletions.
func (s *Store) Wipe(ctx context.Context) {
	if err := sqlite.Wipe(ctx, s.db); err != nil {
		slog.Warn("traces of a deleted session may stay in the store until the next is deleted", "error", err)
	}
}

func erase(ctx context.Context, s *Store, id string, deleteRows func(context.Context, *sql.DB, string) error) error {
	held, err := s.hold(ctx, id)
	if err != nil {
		return err
	}
	for _, child := range childrenOf(ctx, s, id) {
		_ = erase(ctx, s, child, deleteRows) // for its files; its rows go with the parent's anyway
	}
	// On a full disk, the files make room for deleting the rows.
	if err = deleteRows(ctx, s.db, id); err == nil || sqlite.IsUnwritable(err) {
		err = errors.Join(err, s.removeFiles(id))
	}
	if err != nil {
		held.release()
		return fmt.Errorf("delete session %s: %w", id, err)
	}
	held.discard()
	return nil
}

// childrenOf returns the sessions of a session's subagents, also those that are only spilled.
func childrenOf(ctx context.Context, s *Store, id string) []string {
	children, _ := sqlite.Strings(ctx, s.db, "SELECT id FROM sessions WHERE parent = ?", id) // the deletion then fails alike
	for _, other := range s.spilledIDs() {
		if spilled, _ := readSpill(s.spillFile(other)); startsSession(spilled) && spilled[0].Parent == id {
			children = append(children, other)
		}
	}
	return children
}

func deleteAtOnce(ctx context.Context, db *sql.DB, id string) error {
	_, err := db.ExecContext(ctx, "DELETE FROM sessions WHERE id = ?", id)
	return sqlite.Advise(err)
}

// deleteInSteps needs little free space. It goes from the log's end, so that what is left is a log.
func deleteInSteps(ctx context.Context, db *sql.DB, id string) error {
	const some = "DELETE FROM events WHERE session = ?1 AND seq > (SELECT max(seq) - 16 FROM events WHERE session = ?1)"
	for deleted := int64(1); deleted > 0; {
		if err := sqlite.Checkpoint(ctx, db); err != nil {
			return err
		}
		result, err := db.ExecContext(ctx, some, id)
		if err != nil {
			return sqlite.Advise(err)
		}
		deleted, _ = result.RowsAffected() // SQLite always knows
	}
	return deleteAtOnce(ctx, db, id)
}

// Deleting rows needs free space before it frees any. The reserve is a file that holds that space until
// the disk is full.
const (
	reserveFile = "sessions.reserve"
	reserveSize = 512 << 10
)

func keepReserve(dir string) {
	path := filepath.Join(dir, reserveFile)
	if _, err := os.Stat(path); err != nil && os.WriteFile(path, make([]byte, reserveSize), 0o600) != nil {
		_ = os.Remove(path) // the disk needs its space more
	}
}

// FreeReserve makes room for a deletion on a full disk. The next new session takes it back.
func (s *Store) FreeReserve() {
	_ = os.Remove(filepath.Join(s.dir, reserveFile)) // it may be free already
}
