package frontend

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// Why a session needs its user.
const (
	ForPermission = "permission"
	ForQuestion   = "question"
	ForPause      = "paused"
)

// A Pending is a request, a question or a paused turn that waits for the user.
type Pending struct {
	// ID is its session's, a hyphen, and letters of its own. It is never used again, not even after a restart.
	ID     string
	Reason string
	// Call is the call that it is about. Its title says what is wanted.
	Call session.ToolCall

	// Request or Question is set, by the Reason.
	Request  *session.PermissionRequest
	Question *session.Question

	// Answer ends the wait with a reply from outside any frontend. It fails with [ErrAnswered] if another has come first.
	Answer func(*journal.Tx, Reply) error

	ignored, reported bool
}

// ignoredAfter is how long a request may stand in a frontend before the user
// counts as away from it.
const ignoredAfter = 30 * time.Second

// A PendingList is all that waits for a session's user.
type PendingList struct {
	journal *journal.Journal
	open    journal.Guarded[[]*Pending]
}

// NewID returns one for a [Pending].
func (l *PendingList) NewID() string {
	return l.journal.Log().Info().ID + "-" + strings.ToLower(rand.Text()[:6])
}

// Add lists an entry until settled is called.
func (l *PendingList) Add(p Pending) (settled func()) {
	p.ID = l.NewID()
	change := func(f func(open *[]*Pending)) {
		l.journal.Update(func(tx *journal.Tx) {
			f(l.open.In(tx))
			tx.Wake()
		})
	}
	change(func(open *[]*Pending) { *open = append(*open, &p) })
	timer := time.AfterFunc(ignoredAfter, func() { change(func(*[]*Pending) { p.ignored = true }) })
	return func() {
		timer.Stop()
		change(func(open *[]*Pending) {
			*open = slices.DeleteFunc(*open, func(other *Pending) bool { return other == &p })
		})
	}
}

// All returns the entries, the oldest first.
func (l *PendingList) All(tx *journal.Tx) (all []Pending) {
	for _, p := range *l.open.In(tx) {
		all = append(all, *p)
	}
	return all
}

// Any reports whether anything waits.
func (l *PendingList) Any(tx *journal.Tx) bool { return len(*l.open.In(tx)) > 0 }

func (l *PendingList) isPaused(tx *journal.Tx) bool {
	return slices.ContainsFunc(*l.open.In(tx), func(p *Pending) bool { return p.Reason == ForPause })
}

// Unseen returns, once each, the entries that the user may not know of. If no
// one is watching, that is all of them.
func (l *PendingList) Unseen(tx *journal.Tx, presence Presence) (unseen []Pending) {
	for _, p := range *l.open.In(tx) {
		if !p.reported && (p.ignored || presence != Watching) {
			p.reported, unseen = true, append(unseen, *p)
		}
	}
	return unseen
}
