package acpserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/engine"
)

// A sessionTable holds the sessions of one connection, by ID.
type sessionTable struct {
	mu     sync.Mutex
	open   map[string]entry
	closed map[string]*engine.Session // these may still be up for their tasks
	known  map[string]bool            // the sessions that were ever open here
}

type entry struct {
	session *engine.Session
	tenure  *tenure
	opening openParams
}

// isHeld reports whether the session is still this connection's. The zero entry is not.
func (e entry) isHeld() bool { return e.tenure != nil && !e.tenure.hasEnded() }

func newSessionTable() *sessionTable {
	return &sessionTable{open: map[string]entry{}, closed: map[string]*engine.Session{}, known: map[string]bool{}}
}

func (t *sessionTable) add(s *engine.Session, held *tenure, opening openParams) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[s.ID()] = entry{s, held, opening}
	t.known[s.ID()] = true
	delete(t.closed, s.ID())
}

func (t *sessionTable) get(id string) (*engine.Session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[id]; e.isHeld() {
		return e.session, nil
	}
	return nil, fmt.Errorf("%w is open here: %q", agent.ErrNotFound, id)
}

// tenure returns that of an open session, or else a new one.
func (t *sessionTable) tenure(id string) *tenure {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[id]; e.isHeld() {
		return e.tenure
	}
	return newTenure()
}

// lost returns the params that take back a session which another client has taken
// over, or nil.
func (t *sessionTable) lost(id string) json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e, ok := t.open[id]; ok && e.tenure.hasEnded() {
		return e.opening.resumption(id, e.tenure.shownUntil())
	}
	return nil
}

// endTenures is for a connection that goes.
func (t *sessionTable) endTenures() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.open {
		e.tenure.end()
	}
}

// remove returns the session if it is open, and whether it ever was.
func (t *sessionTable) remove(id string) (s *engine.Session, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[id]; e.isHeld() {
		s = e.session
	}
	delete(t.open, id)
	return s, t.known[id]
}

// keepUntilGone remembers a closed session while its tasks keep it up, so that
// it is detached beside the open ones when the editor goes.
func (t *sessionTable) keepUntilGone(s *engine.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed[s.ID()] = s
	maps.DeleteFunc(t.closed, func(_ string, s *engine.Session) bool {
		select {
		case <-s.Done():
			return true
		default:
			return false
		}
	})
}

func (t *sessionTable) allOpen() (sessions []*engine.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.open {
		if e.isHeld() {
			sessions = append(sessions, e.session)
		}
	}
	return sessions
}

// handles includes the sessions whose tenure has ended.
func (t *sessionTable) handles() (sessions []*engine.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.open {
		sessions = append(sessions, e.session)
	}
	return sessions
}

// all includes the closed sessions that may still be up.
func (t *sessionTable) all() []*engine.Session {
	open := t.allOpen()
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.AppendSeq(open, maps.Values(t.closed))
}
