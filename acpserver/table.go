package acpserver

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/belay/belay/agent"
)

// A sessionTable holds the sessions of one connection, by ID.
type sessionTable struct {
	mu     sync.Mutex
	open   map[string]*agent.Session
	closed map[string]*agent.Session // these may still be up for their tasks
	known  map[string]bool           // the sessions that were ever open here
}

func newSessionTable() *sessionTable {
	return &sessionTable{open: map[string]*agent.Session{}, closed: map[string]*agent.Session{}, known: map[string]bool{}}
}

func (t *sessionTable) add(s *agent.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[s.ID()] = s
	t.known[s.ID()] = true
	delete(t.closed, s.ID())
}

func (t *sessionTable) get(id string) (*agent.Session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.open[id]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w is open here: %q", agent.ErrNotFound, id)
}

// remove returns the session if it is open, and whether it ever was.
func (t *sessionTable) remove(id string) (s *agent.Session, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s = t.open[id]
	delete(t.open, id)
	return s, t.known[id]
}

// keepUntilGone remembers a closed session while its tasks keep it up, so that
// it is detached beside the open ones when the editor goes.
func (t *sessionTable) keepUntilGone(s *agent.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed[s.ID()] = s
	maps.DeleteFunc(t.closed, func(_ string, s *agent.Session) bool {
		select {
		case <-s.Done():
			return true
		default:
			return false
		}
	})
}

func (t *sessionTable) allOpen() []*agent.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.open))
}

// all includes the closed sessions that may still be up.
func (t *sessionTable) all() []*agent.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Values(t.open)), maps.Values(t.closed))
}
