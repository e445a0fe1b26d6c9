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

// userActs are what the limit on unwatched steps goes by. An act is to open the session, write, or answer.
type userActs struct {
	count int
	// stepsSince counts the requests to the model since the last act.
	stepsSince uint32
	// hasSaidStop is set if the user has said no to a pause since then. That holds for subagents and their parent alike.
	hasSaidStop bool
}

// CountStep counts a request to the model. It returns how many there have been since the user's last act.
func (s *Slot) CountStep() uint32 {
	return journal.Get(s.journal, func(tx *journal.Tx) uint32 {
		s.acts.In(tx).stepsSince++
		return s.acts.In(tx).stepsSince
	})
}

func (s *Slot) noteUserAct(tx *journal.Tx) {
	acts := s.acts.In(tx)
	*acts = userActs{count: acts.count + 1}
	tx.Wake()
}

// Pause calls announce, waits for the user's next act, and reports whether the turn is to go on.
func (s *Slot) Pause(ctx context.Context, title string, announce func()) (goOn bool) {
	before := journal.Get(s.journal, func(tx *journal.Tx) userActs { return *s.acts.In(tx) })
	if before.hasSaidStop || before.stepsSince == 0 {
		return !before.hasSaidStop
	}
	announce()
	isOver := func(tx *journal.Tx) bool {
		return s.acts.In(tx).hasSaidStop || s.acts.In(tx).count != before.count
	}
	pending := Pending{Reason: ForPause, Answer: func(tx *journal.Tx, reply Reply) error {
		switch yes, err := reply.YesOrNo(); {
		case err != nil:
			return err
		case isOver(tx):
			return ErrAnswered
		case yes:
			s.noteUserAct(tx)
		default:
			s.acts.In(tx).hasSaidStop = true
			tx.Wake()
		}
		return nil
	}}
	pending.Call.Title = title
	defer s.Pending.Add(pending)()
	err := s.journal.Await(ctx, func(tx *journal.Tx) bool {
		goOn = !s.acts.In(tx).hasSaidStop
		return isOver(tx)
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
