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

// A Need is something that only the user can settle.
type Need struct {
	Reason string
	// Call is the call that it is about. Its title says what is wanted.
	Call session.ToolCall

	ignored, reported bool
}

// ignoredAfter is how long a request may stand in a frontend before the user
// counts as away from it.
const ignoredAfter = 30 * time.Second

// Needs are a session's open needs.
type Needs struct {
	journal *journal.Journal
	open    journal.Guarded[[]*Need]
}

// Add notes a need until settled is called.
func (ns *Needs) Add(n Need) (settled func()) {
	change := func(f func(open *[]*Need)) {
		ns.journal.Update(func(tx *journal.Tx) {
			f(ns.open.In(tx))
			tx.Wake()
		})
	}
	change(func(open *[]*Need) { *open = append(*open, &n) })
	timer := time.AfterFunc(ignoredAfter, func() { change(func(*[]*Need) { n.ignored = true }) })
	return func() {
		timer.Stop()
		change(func(open *[]*Need) { *open = slices.DeleteFunc(*open, func(other *Need) bool { return other == &n }) })
	}
}

// Any reports whether a need is open.
func (ns *Needs) Any(tx *journal.Tx) bool { return len(*ns.open.In(tx)) > 0 }

// Unseen returns, once each, the needs that the user may not know of. With no
// frontend attached, that is all of them.
func (ns *Needs) Unseen(tx *journal.Tx, presence Presence) (unseen []Need) {
	for _, n := range *ns.open.In(tx) {
		if !n.reported && (n.ignored || presence != Watching) {
			n.reported, unseen = true, append(unseen, *n)
		}
	}
	return unseen
}
