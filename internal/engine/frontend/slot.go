package frontend

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// A Slot holds a session's frontend, if it has one now.
type Slot struct {
	journal *journal.Journal
	current journal.Guarded[*Attachment]
	absence journal.Guarded[*absence]
	// Needs are what the session waits for from its user.
	Needs Needs
}

// An absence lasts from the user's leaving a session at work until their return.
type absence struct{ steps uint32 }

// NewSlot returns an empty slot.
func NewSlot(j *journal.Journal) *Slot { return &Slot{journal: j, Needs: Needs{journal: j}} }

// Attach puts a frontend in the slot. The caller must close the one that it
// replaces, which may be nil, and start the new one.
func (s *Slot) Attach(tx *journal.Tx, f Frontend) (added, replaced *Attachment) {
	replaced = s.Drop(tx)
	added = &Attachment{Frontend: f, feed: journal.NewFeed(!f.Unreliable), exited: make(chan struct{})}
	added.attached, added.detach = context.WithCancel(context.Background())
	tx.Subscribe(added.feed)
	*s.current.In(tx) = added
	return added, replaced
}

// Drop empties the slot, and withdraws the requests that are open. The caller
// must close the attachment, which may be nil.
func (s *Slot) Drop(tx *journal.Tx) *Attachment {
	dropped := s.Current(tx)
	if dropped != nil {
		dropped.detach()
		tx.Unsubscribe(dropped.feed)
	}
	*s.current.In(tx), *s.absence.In(tx) = nil, nil
	tx.Wake()
	return dropped
}

// Leave is Drop for a user who wants the work to go on.
func (s *Slot) Leave(tx *journal.Tx) *Attachment {
	dropped := s.Drop(tx)
	*s.absence.In(tx) = new(absence)
	return dropped
}

// Wanted reports whether a user wants the session to work, be they there or not.
func (s *Slot) Wanted(tx *journal.Tx) bool { return s.Current(tx) != nil || *s.absence.In(tx) != nil }

// AwaitWanted waits until that is so.
func (s *Slot) AwaitWanted(ctx context.Context) error { return s.journal.Await(ctx, s.Wanted) }

// CountStep counts a request to the model, and returns how many there have been
// since the user left.
func (s *Slot) CountStep() uint32 {
	return journal.Get(s.journal, func(tx *journal.Tx) uint32 {
		away := *s.absence.In(tx)
		if away == nil {
			return 0
		}
		away.steps++
		return away.steps
	})
}

// Current returns the frontend, or nil.
func (s *Slot) Current(tx *journal.Tx) *Attachment { return *s.current.In(tx) }

// Peek is Current outside an update.
func (s *Slot) Peek() *Attachment { return journal.Get(s.journal, s.Current) }

// Await waits for a frontend.
func (s *Slot) Await(ctx context.Context) (a *Attachment, err error) {
	err = s.journal.Await(ctx, func(tx *journal.Tx) bool {
		a = s.Current(tx)
		return a != nil
	})
	return a, err
}

// Announce tells the frontend that commands or options may have changed.
func (s *Slot) Announce() {
	defer fault.CatchPanic(nil)
	switch a := s.Peek(); {
	case a == nil || a.Changed == nil:
	case a.Unreliable:
		a.feed.Add(journal.Item{Run: a.Changed})
	default:
		a.Changed()
	}
}

// Permit asks for consent. It fails with [ErrCannotAsk] if the frontend cannot ask.
func (s *Slot) Permit(ctx context.Context, request session.PermissionRequest) (session.Decision, error) {
	defer s.Needs.Add(Need{Reason: ForPermission, Call: request.Call})()
	return ask(ctx, s, func(ctx context.Context, f Frontend) (session.Decision, error) {
		if f.Permit == nil {
			return session.Reject, ErrCannotAsk
		}
		return f.Permit(ctx, request)
	})
}

// Ask puts a question. It fails with [ErrCannotAsk] if the frontend cannot ask.
func (s *Slot) Ask(ctx context.Context, q session.Question) (session.Answer, error) {
	call := session.ToolCall{ID: q.Call}
	call.Title = q.Message
	defer s.Needs.Add(Need{Reason: ForQuestion, Call: call})()
	return ask(ctx, s, func(ctx context.Context, f Frontend) (session.Answer, error) {
		if f.Ask == nil {
			return session.Answer{}, ErrCannotAsk
		}
		return f.Ask(ctx, q)
	})
}

// ask waits for a frontend, and asks the next one if this one goes without an answer.
func ask[T any](ctx context.Context, s *Slot, put func(context.Context, Frontend) (T, error)) (answer T, err error) {
	for {
		a, err := s.Await(ctx)
		if err != nil {
			return answer, err
		}
		asking, stop := lifetime.Either(ctx, a.attached)
		a.CatchUp(asking) // the user sees the call before its request
		if err = asking.Err(); err == nil {
			answer, err = put(asking, a.Frontend)
		}
		stop()
		if err == nil || ctx.Err() != nil || a.attached.Err() == nil {
			return answer, err
		}
	}
}

// WhileWatched returns a context that also ends once no frontend is attached.
func (s *Slot) WhileWatched(ctx context.Context) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		_ = s.journal.Await(watched, func(tx *journal.Tx) bool { return s.Current(tx) == nil }) // it fails once stop is called
	})
	return watched, func() {
		cancel()
		watching.Wait()
	}
}
