package find

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/sqlite"
)

// The index is a cache in a database of its own, and each search brings it up to date. So no turn writes to it
// or waits for its lock, and whenever it is in doubt it can be removed.
const indexFile = "search.db"

// A session's row in tokens has the rowid of its row in sessions. length is how many of its events that stands for.
var migrations = []string{`
CREATE TABLE sessions (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, length INTEGER NOT NULL) STRICT;
CREATE VIRTUAL TABLE tokens USING fts5(list, tokenize = ascii, detail = none, columnsize = 0);
INSERT INTO tokens (tokens, rank) VALUES ('secure-delete', 1);
CREATE TABLE bookmark (row INTEGER NOT NULL, at INTEGER NOT NULL) STRICT;
INSERT INTO bookmark VALUES (0, 0)`,
}

// An index follows one store. It reads the store only while it has its own lock for writing, so that a
// session which is deleted meanwhile is either missed or swept.
type index struct {
	db    *sql.DB
	store *store.Store
}

// withIndex creates the index if need be. After a failure it removes the index, which mends damage and frees a full disk.
func withIndex(ctx context.Context, from *store.Store, state string, use func(index) error) error {
	db, err := sqlite.Open(ctx, filepath.Join(state, indexFile), migrations)
	if err == nil {
		// A crash may lose a cache's last commits. Freed pages are overwritten, since they are used again.
		if _, err = db.ExecContext(ctx, "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"); err == nil {
			err = use(index{db, from})
		}
		err = errors.Join(err, db.Close())
	}
	if err != nil && ctx.Err() == nil && !sqlite.IsBusy(err) {
		_ = removeIndex(state) // in a read-only folder it stays
	}
	return err
}

func removeIndex(state string) (err error) {
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if failed := os.Remove(filepath.Join(state, indexFile+suffix)); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// lookUp returns the sessions that have all the tokens.
func lookUp(ctx context.Context, from *store.Store, state string, tokens tokenSet) (ids []string, _ error) {
	err := withIndex(ctx, from, state, func(x index) (err error) {
		if err := x.sweep(ctx); err != nil {
			return err
		}
		if err := x.catchUp(ctx); err != nil {
			return err
		}
		ids, err = sqlite.Strings(ctx, x.db, "SELECT id FROM tokens CROSS JOIN sessions ON number = tokens.rowid WHERE tokens MATCH ?", tokens.String())
		return err
	})
	return ids, err
}

// Sweep takes the sessions that the store no longer has out of the index. If it cannot, it removes the whole index.
func Sweep(ctx context.Context, from *store.Store, state string) error {
	if !paths.Exists(filepath.Join(state, indexFile)) || withIndex(ctx, from, state, func(x index) error { return x.sweep(ctx) }) == nil {
		return nil
	}
	if err := removeIndex(state); err != nil {
		return fmt.Errorf("the session is deleted, but the search index still has it: %w", err)
	}
	return nil
}

func (x index) sweep(ctx context.Context) error {
	var gone []string
	err := sqlite.Transact(ctx, x.db, func(tx *sql.Tx) error {
		indexed, err := sqlite.Strings(ctx, tx, "SELECT id FROM sessions")
		if err != nil {
			return err
		}
		ids, err := x.store.IDs(ctx, "")
		stored := setOf(ids)
		gone = slices.DeleteFunc(indexed, func(id string) bool { return stored[id] })
		for i := 0; i < len(gone) && err == nil; i++ {
			err = forget(ctx, tx, gone[i])
		}
		return err
	})
	if err != nil || len(gone) == 0 {
		return err
	}
	if err := sqlite.Shrink(ctx, x.db, 4096); err != nil {
		return err
	}
	return sqlite.Wipe(ctx, x.db) // a short word can be guessed from its checksum
}

func forget(ctx context.Context, tx *sql.Tx, id string) error {
	const query = "DELETE FROM tokens WHERE rowid = (SELECT number FROM sessions WHERE id = ?1); DELETE FROM sessions WHERE id = ?1"
	_, err := tx.ExecContext(ctx, query, id)
	return err
}

// catchUp commits in batches, so that a first search that is interrupted keeps its work.
func (x index) catchUp(ctx context.Context) error {
	const batchSize = 1000
	var since store.Bookmark
	if err := x.db.QueryRowContext(ctx, "SELECT row, at FROM bookmark").Scan(&since.Row, &since.At); err != nil {
		return err
	}
	lengths, now, err := x.store.Lengths(ctx, since)
	if err != nil || now == since {
		return err
	}
	if err := x.dropUnchanged(ctx, lengths); err != nil {
		return err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(lengths)), batchSize) {
		err := sqlite.Transact(ctx, x.db, func(tx *sql.Tx) (err error) {
			for i := 0; i < len(batch) && err == nil; i++ {
				err = x.put(ctx, tx, batch[i], lengths[batch[i]])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	_, err = x.db.ExecContext(ctx, "UPDATE bookmark SET row = ?, at = ?", now.Row, now.At)
	return err
}

// dropUnchanged takes the sessions out of lengths that the index has at that length.
func (x index) dropUnchanged(ctx context.Context, lengths map[string]int) error {
	_, err := sqlite.Collect(ctx, x.db, func(rows *sql.Rows) (id string, err error) {
		var length int
		if err = rows.Scan(&id, &length); lengths[id] == length {
			delete(lengths, id)
		}
		return id, err
	}, "SELECT id, length FROM sessions")
	return err
}

// put replaces what the index has of a session.
func (x index) put(ctx context.Context, tx *sql.Tx, id string, length int) error {
	info, err := x.store.Info(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	tokens := tokenSet{}
	for text, err := range passages(ctx, x.store, info) {
		if err != nil {
			return err
		}
		tokens.add(wordsOf(text))
	}
	var number int64
	const upsert = "INSERT INTO sessions (id, length) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET length = ?2 RETURNING number"
	if err := tx.QueryRowContext(ctx, upsert, id, length).Scan(&number); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "INSERT OR REPLACE INTO tokens (rowid, list) VALUES (?, ?)", number, tokens.String())
	return err
}
