package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/lifetime"
)

// A machine is identified by its state folder, and holds a lease.
type machine struct {
	db      database
	folder  string
	lease   time.Duration
	id      string // set by join
	workers atomic.Int64
}

// renewal uses the database's clock. A gap of more than half a lease resets the column since.
const renewal = `INSERT INTO belay.machines AS m (id, workers, lease, seen, since) VALUES ($1, $2, $3, now(), now())
	ON CONFLICT (id) DO UPDATE SET workers = $2, lease = $3, seen = now(), since = CASE WHEN m.seen + m.lease / 2 < now() THEN now() ELSE m.since END`

func (m *machine) renewal() []any { return []any{m.id, m.workers.Load(), m.lease} }

func (m *machine) join(ctx context.Context, workers int) (err error) {
	if m.id, err = readID(m.folder); err != nil {
		return fmt.Errorf("name this machine: %w", err)
	}
	m.workers.Store(int64(workers))
	return m.db.exec(ctx, renewal, m.renewal()...)
}

// readID returns the machine's ID, and creates it if there is none.
func readID(folder string) (string, error) {
	name := filepath.Join(folder, "machine")
	lock := flock.New(name + ".lock")
	if err := cmp.Or(os.MkdirAll(folder, 0o700), lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close()
	id, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(strings.ToLower(rand.Text()))
		err = atomicfile.WriteSynced(name, id)
	}
	return string(id), err
}

// keepLease renews the lease until ctx ends, and logs each outage once.
func (m *machine) keepLease(ctx context.Context) {
	for away := false; lifetime.Sleep(ctx, min(m.lease/8, 5*time.Second)); {
		err := m.db.exec(ctx, renewal, m.renewal()...)
		if err != nil && !away && ctx.Err() == nil {
			slog.Warn("the machine's lease cannot be renewed; its commands run on", "error", err)
		} else if err == nil && away {
			slog.Info("the database is back")
		}
		away = err != nil
	}
}
