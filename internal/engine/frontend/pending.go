package frontend

import (
	"slices"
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
	Reason string
	// Call is the call that it is about. Its title says what is wanted.
	Call session.ToolCall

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

// Add lists an entry until settled is called.
func (l *PendingList) Add(p Pending) (settled func()) {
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

// Any reports whether anything waits.
func (l *PendingList) Any(tx *journal.Tx) bool { return len(*l.open.In(tx)) > 0 }

// Unseen returns, once each, the entries that the user may not know of. With no
// frontend attached, that is all of them.
func (l *PendingList) Unseen(tx *journal.Tx, presence Presence) (unseen []Pending) {
	for _, p := range *l.open.In(tx) {
		if !p.reported && (p.ignored || presence != Watching) {
			p.reported, unseen = true, append(unseen, *p)
		}
	}
	return unseen
}
