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
	// Watching means that a frontend is attached, and reads what it is sent.
	Watching
	// Away means that the user has left, or no frontend reads, and that they want the work to go on.
	Away
)

// Presence returns who is there now.
func (s *Slot) Presence(tx *journal.Tx) Presence {
	switch {
	case s.Any(tx, func(a *Attachment) bool { return !a.state.In(tx).isStalled }):
		return Watching
	case s.Count(tx) > 0:
		return Away
	}
	return s.state.In(tx).whenEmpty
}

// IsWatched reports whether the user is [Watching] now.
func (s *Slot) IsWatched() bool { return journal.Get(s.journal, s.Presence) == Watching }

// SetStalled notes that a frontend has stopped reading, or reads again, which counts as coming back.
func (s *Slot) SetStalled(a *Attachment, isStalled bool) {
	s.journal.Update(func(tx *journal.Tx) {
		if a.state.In(tx).isStalled && !isStalled && s.Pending.isPaused(tx) {
			s.noteUserAct(tx)
		}
		a.state.In(tx).isStalled = isStalled
		tx.Wake()
	})
}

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

func (s *Slot) noteUserAct(tx *journal.Tx) {
	*s.steps.In(tx) = 0
	tx.Wake()
}

// Pause waits for the user's next act, and reports whether the turn is to go on.
func (s *Slot) Pause(ctx context.Context, title string) (goOn bool) {
	var isAnswered, isRefused bool // the journal's lock guards these
	pending := Pending{Reason: ForPause, Answer: func(tx *journal.Tx, reply Reply) error {
		yes, err := reply.YesOrNo()
		switch {
		case err != nil:
			return err
		case isAnswered:
			return ErrAnswered
		}
		isAnswered, isRefused = true, !yes
		s.noteUserAct(tx)
		return nil
	}}
	pending.Call.Title = title
	defer s.Pending.Add(pending)()
	err := s.journal.Await(ctx, func(tx *journal.Tx) bool {
		isAnswered, goOn = isAnswered || *s.steps.In(tx) == 0, !isRefused
		return isAnswered
	})
	return err == nil && goOn
}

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
