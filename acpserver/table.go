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
	mu       sync.Mutex
	open     map[string]tableEntry
	closed   map[string]*engine.Session // these may still be running their tasks
	everOpen map[string]bool            // the sessions that were ever open here
}

type tableEntry struct {
	session    *engine.Session
	attachment *attachment
	params     openParams
}

// isAttached reports whether the session still belongs to this connection. For the zero entry it is
// false.
func (e tableEntry) isAttached() bool { return e.attachment != nil && !e.attachment.hasEnded() }

func newSessionTable() *sessionTable {
	return &sessionTable{open: map[string]tableEntry{}, closed: map[string]*engine.Session{}, everOpen: map[string]bool{}}
}

func (t *sessionTable) add(s *engine.Session, attached *attachment, opening openParams) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[s.ID()] = tableEntry{s, attached, opening}
	t.everOpen[s.ID()] = true
	delete(t.closed, s.ID())
}

func (t *sessionTable) get(id string) (*engine.Session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[id]; e.isAttached() {
		return e.session, nil
	}
	return nil, fmt.Errorf("%w is open here: %q", agent.ErrNotFound, id)
}

// attachment returns an open session's attachment, or else a new one.
func (t *sessionTable) attachment(id string) *attachment {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[id]; e.isAttached() {
		return e.attachment
	}
	return newAttachment()
}

// resumeParams returns the params that resume a session which this connection has lost. For any
// other session it returns nil.
func (t *sessionTable) resumeParams(id string) json.RawMessage {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e, ok := t.open[id]; ok && e.attachment.hasEnded() {
		return e.params.resumeParams(id)
	}
	return nil
}

// endAttachments ends them all, since the connection is closing.
func (t *sessionTable) endAttachments() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.open {
		e.attachment.end()
	}
}

// remove returns the session if it is open, and whether it ever was.
func (t *sessionTable) remove(id string) (s *engine.Session, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.open[id]; e.isAttached() {
		s = e.session
		e.attachment.swapFrontend(nil) // the editor need not be told what it has asked for
	}
	delete(t.open, id)
	return s, t.everOpen[id]
}

// keepUntilGone remembers a closed session while its tasks keep it running, so that it is detached
// with the open ones when the editor disconnects.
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
		if e.isAttached() {
			sessions = append(sessions, e.session)
		}
	}
	return sessions
}

// withEnded is allOpen with the sessions whose attachments have ended.
func (t *sessionTable) withEnded() (sessions []*engine.Session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.open {
		sessions = append(sessions, e.session)
	}
	return sessions
}

// all is allOpen with the closed sessions that may still be running tasks.
func (t *sessionTable) all() []*engine.Session {
	open := t.allOpen()
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.AppendSeq(open, maps.Values(t.closed))
}
