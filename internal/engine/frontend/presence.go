package frontend

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/journal"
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

// CountStep counts a request to the model. It returns how many there have been
// since the user went [Away], or 0 if they have not.
func (s *Slot) CountStep() uint32 {
	return journal.Get(s.journal, func(tx *journal.Tx) uint32 {
		state := s.state.In(tx)
		if state.presence == Away {
			state.stepsAway++
		}
		return state.stepsAway
	})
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
