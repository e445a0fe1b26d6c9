package frontend

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// Presence says whether anyone is there for a session.
type Presence int

const (
	// Absent means that no frontend is attached, and that the user wants no more work:
	// they have closed the session, or have not opened it yet.
	Absent Presence = iota
	// Watching means that a frontend is attached.
	Watching
	// Away means that the user has left, and wants the work to go on.
	Away
)

// Presence returns who is there now.
func (s *Slot) Presence(tx *journal.Tx) Presence { return s.state.In(tx).presence }

// AwaitWanted waits until the user is no longer [Absent].
func (s *Slot) AwaitWanted(ctx context.Context) error {
	return s.journal.Await(ctx, func(tx *journal.Tx) bool { return s.Presence(tx) != Absent })
}

// CountStep counts a request to the model. It returns how many there have been since the user's
// last act: opening the session, writing, or answering.
func (s *Slot) CountStep() uint32 {
	return journal.Get(s.journal, func(tx *journal.Tx) uint32 {
		*s.steps.In(tx)++
		return *s.steps.In(tx)
	})
}

func (s *Slot) noteUserAct(tx *journal.Tx) { *s.steps.In(tx) = 0 }

func (s *Slot) noteMessage(tx *journal.Tx, r session.Record, _ *fold.OpenCall) {
	switch r.Event.(type) {
	case session.Prompt, session.Command:
		s.noteUserAct(tx)
	}
}

// WhileWatched returns a context that also ends once the user is not [Watching].
func (s *Slot) WhileWatched(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		_ = s.journal.Await(watched, func(tx *journal.Tx) bool { return s.Presence(tx) != Watching }) // it fails once stop is called
	})
	return watched, func() {
		cancel()
		watching.Wait()
	}
}
