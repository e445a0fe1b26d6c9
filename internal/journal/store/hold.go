package store

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/atomicfile"
)

// A HeldError says which process writes a session that another one wants.
type HeldError struct {
	Session string
	holder  holder
}

func (e *HeldError) Error() string {
	who := "another belay process"
	if e.holder.PID != 0 {
		who = fmt.Sprintf("belay process %d on %s, since %s", e.holder.PID, e.holder.Host, e.holder.Since.Format(time.DateTime))
	}
	return fmt.Sprintf("session %s is held by %s: close it there first", e.Session, who)
}

// A holder is kept in a file beside the lock, which Windows lets no one read.
type holder struct {
	PID     int       `json:"pid"`
	Host    string    `json:"host"`
	Since   time.Time `json:"since"`
	Leaving bool      `json:"leaving,omitempty"`
}

// A hold is a lock of the operating system, so it ends with its process.
type hold struct {
	lock *flock.Flock
	path string
	self holder
}

const (
	// patience covers a holder that is being killed, or has just taken the lock.
	patience = 250 * time.Millisecond
	// leavingPatience covers a holder's whole shutdown: an editor that restarts
	// its agent asks for the session before the old process has gone.
	leavingPatience = 6 * time.Second
)

func (s *Store) hold(ctx context.Context, id string) (*hold, error) {
	path := filepath.Join(s.dir, "locks", id)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	h := &hold{lock: flock.New(path + ".lock"), path: path + ".holder"}
	retry := time.NewTicker(10 * time.Millisecond)
	defer retry.Stop()
	for began, limit := time.Now(), patience; ; {
		got, err := h.lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock session %s: %w", id, err)
		}
		if got {
			host, _ := os.Hostname()
			h.self = holder{PID: os.Getpid(), Host: host, Since: time.Now()}
			h.announce()
			return h, nil
		}
		other := h.read()
		if other.Leaving {
			limit = leavingPatience // for good: the holder's name goes before its lock does
		}
		if time.Since(began) > limit {
			return nil, &HeldError{Session: id, holder: other}
		}
		select {
		case <-retry.C:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Held reports whether some process writes the session, which must exist.
func (s *Store) Held(id string) bool {
	lock := flock.New(filepath.Join(s.dir, "locks", id+".lock"))
	defer lock.Close()
	free, _ := lock.TryRLock() // a writer that comes now tries again in a moment
	return !free
}

// announce and read ignore errors: the holder's name only improves a message.
func (h *hold) announce() {
	data, _ := json.Marshal(h.self)
	_ = atomicfile.Write(h.path, data)
}

func (h *hold) read() (other holder) {
	data, _ := os.ReadFile(h.path)
	_ = json.Unmarshal(data, &other)
	return other
}

// release leaves the lock's file: removing it would let two processes lock two
// files of one name.
func (h *hold) release() {
	_ = os.Remove(h.path)
	_ = h.lock.Close()
}

// discard is release for a session that no longer exists.
func (h *hold) discard() {
	h.release()
	_ = os.Remove(h.lock.Path())
}
