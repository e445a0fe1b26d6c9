package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/sqlite"
)

// A session's additional directories are a JSON array in the column sessions.more_dirs.
// Adding that column does not raise the format's version: an earlier release ignores it,
// and one of its hosts may still be using the same database.
//
// Earlier releases keep the array in a file, directories.json in the session's folder.
// Adding the column copies every such file. [Store.Take] imports the session's file again,
// since a host may have rewritten it, and then removes it.

// SetMoreDirs replaces the session's additional directories, and flushes the log if they differ.
func (l *Log) SetMoreDirs(dirs []string) error {
	if slices.Equal(l.Info().MoreDirs, dirs) {
		return nil
	}
	l.change(func() { l.info.MoreDirs = slices.Clone(dirs) })
	return l.Flush()
}

func putMoreDirs(ctx context.Context, tx *sql.Tx, id string, dirs []string) error {
	data, _ := json.Marshal(dirs) // strings cannot fail
	_, err := tx.ExecContext(ctx, "UPDATE sessions SET more_dirs = ? WHERE id = ?", string(data), id)
	return err
}

// hasColumn looks in the table of sessions.
func hasColumn(ctx context.Context, db sqlite.Querier, name string) (bool, error) {
	found, err := sqlite.Strings(ctx, db, "SELECT name FROM pragma_table_info('sessions') WHERE name = ?", name)
	return len(found) > 0, err
}

// migrateMoreDirs never fails: a store that is locked or on a full disk must still open.
// The next Open, or the next write of directories, tries again.
func migrateMoreDirs(ctx context.Context, s *Store) {
	done, err := hasColumn(ctx, s.db, "more_dirs")
	if !done && err == nil {
		err = s.writer.transact(func(ctx context.Context, tx *sql.Tx) error { return addMoreDirsColumn(ctx, tx, s.Files) })
	}
	if err != nil {
		slog.Warn("sessions are listed without their additional directories for now", "error", err)
	}
}

// addMoreDirsColumn does nothing if the column exists.
func addMoreDirsColumn(ctx context.Context, tx *sql.Tx, f Files) error {
	if done, err := hasColumn(ctx, tx, "more_dirs"); done || err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "ALTER TABLE sessions ADD COLUMN more_dirs TEXT"); err != nil {
		return err
	}
	ids, err := sqlite.Strings(ctx, tx, "SELECT id FROM sessions")
	for i := 0; i < len(ids) && err == nil; i++ {
		if dirs, ok := f.readDirsFile(ids[i]); ok {
			err = putMoreDirs(ctx, tx, ids[i], dirs)
		}
	}
	return err
}

// importDirsFile leaves the file for the next time if its content cannot be stored.
func (l *Log) importDirsFile() {
	if dirs, ok := l.store.readDirsFile(l.id); ok && l.SetMoreDirs(dirs) == nil {
		_ = os.Remove(l.store.dirsFile(l.id))
	}
}

func (f Files) dirsFile(id string) string { return filepath.Join(f.Folder(id), "directories.json") }

func (f Files) readDirsFile(id string) (dirs []string, ok bool) {
	data, err := os.ReadFile(f.dirsFile(id))
	if err == nil {
		err = json.Unmarshal(data, &dirs)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("a session's additional directories cannot be read", "session", id, "error", err)
	}
	return dirs, err == nil
}
