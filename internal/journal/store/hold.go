package store

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/sockets"
)

// A HeldError says which process writes a session that another one wants.
type HeldError struct {
	Session string
	holder  Holder
}

func (e *HeldError) Error() string {
	who := "another belay process"
	if e.holder.PID != 0 {
		who = fmt.Sprintf("belay process %d on %s, since %s", e.holder.PID, e.holder.Host, e.holder.Since.Format(time.DateTime))
	}
	return fmt.Sprintf("session %s is held by %s: close it there first", e.Session, who)
}

// Is makes the error one of the kind [fault.ErrHeld].
func (e *HeldError) Is(kind error) bool { return kind == fault.ErrHeld }

// A Holder is the process that writes a session. It is kept in a file beside the
// lock, which Windows lets no one read.
type Holder struct {
	PID     int       `json:"pid"`
	Host    string    `json:"host"`
	Since   time.Time `json:"since"`
	Leaving bool      `json:"leaving,omitempty"`
	// Socket is where the holder takes clients, if it is a host.
	Socket string `json:"socket,omitempty"`
	// Activity is what the session is doing, in the holder's words.
	Activity string `json:"activity,omitempty"`
}

// A hold is a lock of the operating system, so it ends with its process.
type hold struct {
	lock *flock.Flock
	path string

	mu       sync.Mutex
	self     Holder
	released bool
}

const (
	// patience covers a holder that is being killed, or has just taken the lock.
	patience = 250 * time.Millisecond
	// leavingPatience covers a holder's whole shutdown: an editor that restarts
	// its agent asks for the session before the old process has gone.
	leavingPatience = 6 * time.Second
)

// Locks give each session one writer among all processes.
type Locks struct {
	folder string

	mu sync.Mutex
	// socket is named in the locks that this process has, which are those in holds that are not released.
	socket string
	holds  []*hold
}

// SetSocket says where this process takes clients, in the locks that it has and will take.
func (l *Locks) SetSocket(socket string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.socket = socket
	for _, h := range l.holds {
		h.announce(func(self *Holder) { self.Socket = socket })
	}
}

// announce names this process beside a lock that it has just taken.
func (l *Locks) announce(h *hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds = append(slices.DeleteFunc(l.holds, (*hold).isReleased), h)
	h.announce(func(self *Holder) {
		*self = Holder{PID: os.Getpid(), Host: machine(), Since: time.Now(), Socket: l.socket}
	})
}

func (h *hold) isReleased() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.released
}

func (l *Locks) hold(ctx context.Context, id string) (*hold, error) {
	path := filepath.Join(l.folder, id)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	h := &hold{lock: flock.New(path + ".lock"), path: path + ".holder"}

	for began, limit := time.Now(), patience; ; {
		got, err := h.lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock session %s: %w", id, err)
		}
		if got {
			readHolder(h.path).removeSocket()
			l.announce(h)
			return h, nil
		}
		other := readHolder(h.path)
		if other.Leaving {
			limit = leavingPatience // and it stays so: the holder erases its details before it unlocks
		}
		if time.Since(began) > limit {
			return nil, &HeldError{Session: id, holder: other}
		}
		if !lifetime.Sleep(ctx, 10*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// Held reports whether some process writes the session, which must exist.
func (l *Locks) Held(id string) bool {
	lock := flock.New(filepath.Join(l.folder, id+".lock"))
	defer lock.Close()
	free, _ := lock.TryRLock() // a writer that comes now tries again in a moment
	return !free
}

// Holder returns the process that writes a session, if one does. Its socket's name is
// random, so it exists only on the holder's machine. That machine's name says nothing: it can change.
func (l *Locks) Holder(id string) (_ Holder, held bool) {
	if !filepath.IsLocal(id) {
		return Holder{}, false
	}
	other := readHolder(filepath.Join(l.folder, id+".holder"))
	if other.PID == 0 || !l.Held(id) {
		return Holder{}, false
	}
	return other, true
}

func machine() string {
	name, _ := os.Hostname() // then all nameless machines are one
	return name
}

// removeSocket tidies up after a host that was killed, as only such a one leaves its
// name beside a free lock. A host that still listens keeps its socket.
func (h Holder) removeSocket() {
	if h.Socket != "" {
		sockets.RemoveDead(h.Socket)
	}
}

// announce and readHolder ignore errors: without its name, a holder still holds.
func (h *hold) announce(change func(self *Holder)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.released {
		change(&h.self)
		_ = atomicfile.WriteJSON(h.path, h.self)
	}
}

func readHolder(path string) (other Holder) {
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, &other)
	return other
}

// release leaves the lock's file: removing it would let two processes lock two
// files of one name.
func (h *hold) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = true
	_ = os.Remove(h.path)
	_ = h.lock.Close()
}

// discard is release for a session that no longer exists.
func (h *hold) discard() {
	h.release()
	_ = os.Remove(h.lock.Path())
}
