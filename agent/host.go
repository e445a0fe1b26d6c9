package agent

import (
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
)

// A host is a session as the coding tools see it. It implements [coding.Host].
type host struct{ s *Session }

func (h host) Policy() (p permission.Policy) {
	if h.s.parent != nil { // whatever its parent may do now, and no more
		p = host{h.s.parent}.Policy()
	} else {
		h.s.locked(func() { p = h.s.policy() })
	}
	p.Readable = append(p.Readable, paths.Resolve(h.s.workspace.Folder))
	return p
}

func (h host) Editor() (e coding.Editor) {
	h.s.locked(func() {
		if front := h.s.front; front != nil {
			e = coding.Editor{Read: front.ReadFile, Write: front.WriteFile}
		}
	})
	return e
}

func (h host) Record(e session.Event) { h.s.emit(e) }

func (h host) Commit(e session.Event) (err error) {
	h.s.locked(func() { err = h.s.commit(e) })
	return err
}

func (h host) Seen(path string) (digest string) {
	h.s.locked(func() { digest = h.s.state.Seen[path] })
	return digest
}

func (h host) ResultStored(call string) bool {
	var open bool
	h.s.locked(func() { open = h.s.state.Call(call) != nil })
	return !open && h.s.log.Flush() == nil // a call ends even if its commit fails
}

func (h host) Silence() time.Duration { return h.s.config().Tasks.Timeout }
