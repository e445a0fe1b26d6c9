package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/sqlite"
	"github.com/belay/belay/session"
)

// A row is an event as it is stored.
type row struct {
	At   int64           `json:"at"`
	Kind string          `json:"kind"`
	Data json.RawMessage `json:"data"`
}

// A batch is what one flush writes. Writing it again changes nothing. It is also a
// line of a spill file, and so a stored format.
type batch struct {
	Info session.Info `json:"info"`
	// New is set for a session's first batch, and Touched if Info has changed.
	New     bool   `json:"new,omitempty"`
	Parent  string `json:"parent,omitempty"`
	Touched bool   `json:"touched,omitempty"`
	// MoreDirsChanged is apart from Touched, since a line that an earlier release spilled has no Info.MoreDirs.
	MoreDirsChanged bool `json:"moreDirsChanged,omitempty"`
	// Seq is the number of the first row.
	Seq  int   `json:"seq"`
	Rows []row `json:"rows,omitempty"`
	// Tasks holds an empty one for each that leaves the list.
	Tasks map[string]session.Task `json:"tasks,omitempty"`
}

// A writer writes batches to the database.
type writer struct {
	db    *sql.DB
	path  string
	file  fs.FileInfo
	files Files
	// These are prepared because they run at each flush, and parsing would double their cost.
	addEvent, touch *sql.Stmt
	// lockedOut is set from a write that timed out on the lock until the next that succeeds.
	lockedOut atomic.Bool
}

func newWriter(ctx context.Context, db *sql.DB, path string, files Files) (w *writer, err error) {
	w = &writer{db: db, path: path, files: files}
	if w.file, err = os.Stat(path); err != nil {
		return nil, err
	}
	if w.addEvent, err = db.PrepareContext(ctx, "INSERT INTO events VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"); err != nil {
		return nil, err
	}
	if w.touch, err = db.PrepareContext(ctx, "UPDATE sessions SET title = ?, updated = ?, dir = ? WHERE id = ?"); err != nil {
		return nil, err
	}
	return w, w.waitFor(sqlite.LockTimeout)
}

func (w *writer) waitFor(lock time.Duration) error {
	_, err := w.db.Exec(fmt.Sprintf("PRAGMA busy_timeout = %d", lock.Milliseconds()))
	return err
}

// checkFile fails if the file has gone. SQLite would silently go on writing to it.
func (w *writer) checkFile() error {
	now, err := os.Stat(w.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, w.file) {
		return fmt.Errorf("%s has been deleted or replaced while belay had it open, so this session can no longer be stored; open a new one", w.path)
	}
	return nil
}

func (w *writer) write(batches []batch) error {
	return w.transact(func(ctx context.Context, tx *sql.Tx) (err error) {
		for i := 0; i < len(batches) && err == nil; i++ {
			err = w.writeOne(ctx, tx, batches[i])
		}
		return err
	})
}

// transact has no caller's context: a cancelled turn must still reach the disk.
func (w *writer) transact(change func(context.Context, *sql.Tx) error) error {
	if err := w.checkFile(); err != nil {
		return err
	}
	ctx := context.Background()
	err := sqlite.Transact(ctx, w.db, func(tx *sql.Tx) error { return change(ctx, tx) })
	// Each later write would wait as long for a process that is suspended.
	if lockedOut := sqlite.IsBusy(err); w.lockedOut.Swap(lockedOut) != lockedOut {
		wait := sqlite.LockTimeout
		if lockedOut {
			wait = 0
		}
		_ = w.waitFor(wait) // it only sets a number
	}
	return err
}

func (w *writer) writeOne(ctx context.Context, tx *sql.Tx, b batch) error {
	if b.New {
		const insert = "INSERT INTO sessions (id, dir, updated, parent) VALUES (?, ?, ?, nullif(?, '')) ON CONFLICT DO NOTHING"
		if _, err := tx.ExecContext(ctx, insert, b.Info.ID, b.Info.Dir, b.Info.Updated.UnixNano(), b.Parent); err != nil {
			return err
		}
	}
	addEvent := tx.StmtContext(ctx, w.addEvent)
	for i, r := range b.Rows {
		if _, err := addEvent.ExecContext(ctx, b.Info.ID, b.Seq+i, r.At, r.Kind, string(r.Data)); err != nil {
			return err
		}
	}
	if b.MoreDirsChanged {
		if err := cmp.Or(addMoreDirsColumn(ctx, tx, w.files), putMoreDirs(ctx, tx, b.Info.ID, b.Info.MoreDirs)); err != nil {
			return err
		}
	}
	if err := putTasks(ctx, tx, b.Tasks); err != nil || !b.Touched {
		return err
	}
	_, err := tx.StmtContext(ctx, w.touch).ExecContext(ctx, b.Info.Title, b.Info.Updated.UnixNano(), b.Info.Dir, b.Info.ID)
	return err
}
