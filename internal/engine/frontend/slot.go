package frontend

import (
	"context"
	"errors"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// A Slot holds a session's frontend, if it has one now.
type Slot struct {
	journal *journal.Journal
	state   journal.Guarded[slotState]
	// Pending is what the session waits for from its user.
	Pending PendingList
	// steps is the count of [Slot.CountStep].
	steps journal.Guarded[uint32]
	// interruptible has the functions that end the contexts of [Slot.UntilUserWrites].
	interruptible journal.Guarded[[]*context.CancelCauseFunc]
}

type slotState struct {
	presence Presence
	current  *Attachment // set while presence is Watching
}

// NewSlot returns an empty slot.
func NewSlot(j *journal.Journal) *Slot {
	s := &Slot{journal: j, Pending: PendingList{journal: j}}
	j.Update(func(tx *journal.Tx) { tx.Observe(s.noteMessage) })
	return s
}

// Attach puts a frontend in the slot. The caller must close the one that it
// replaces, which may be nil, and start the new one.
func (s *Slot) Attach(tx *journal.Tx, f Frontend) (added, replaced *Attachment) {
	replaced = s.Drop(tx, Absent)
	added = &Attachment{Frontend: f, feed: journal.NewFeed(!f.Remote), exited: make(chan struct{})}
	added.attached, added.detach = context.WithCancel(context.Background())
	tx.Subscribe(added.feed)
	*s.state.In(tx) = slotState{presence: Watching, current: added}
	s.noteUserAct(tx)
	return added, replaced
}

// Drop empties the slot, and withdraws the requests that are open. next is [Away] or [Absent].
// The caller must close the attachment, which may be nil.
func (s *Slot) Drop(tx *journal.Tx, next Presence) *Attachment {
	dropped := s.Current(tx)
	if dropped != nil {
		dropped.detach()
		tx.Unsubscribe(dropped.feed)
	}
	*s.state.In(tx) = slotState{presence: next}
	tx.Wake()
	return dropped
}

// Current returns the frontend, or nil.
func (s *Slot) Current(tx *journal.Tx) *Attachment { return s.state.In(tx).current }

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

// NotifyChanged tells the frontend that commands or options may have changed.
func (s *Slot) NotifyChanged() {
	defer fault.CatchPanic(nil)
	switch a := s.Peek(); {
	case a == nil || a.Changed == nil:
	case a.Remote:
		a.feed.Add(journal.Item{Run: a.Changed})
	default:
		a.Changed()
	}
}

// Permit asks for consent. It fails with [ErrCannotAsk] if the frontend cannot ask.
func (s *Slot) Permit(ctx context.Context, request session.PermissionRequest) (session.Decision, error) {
	defer s.Pending.Add(Pending{Reason: ForPermission, Call: request.Call})()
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
	defer s.Pending.Add(Pending{Reason: ForQuestion, Call: call})()
	return ask(ctx, s, func(ctx context.Context, f Frontend) (session.Answer, error) {
		if f.Ask == nil {
			return session.Answer{}, ErrCannotAsk
		}
		return f.Ask(ctx, q)
	})
}

// ask waits for a frontend. If that one leaves without answering, ask waits for the next.
func ask[T any](ctx context.Context, s *Slot, put func(context.Context, Frontend) (T, error)) (answer T, err error) {
	for {
		a, err := s.Await(ctx)
		if err != nil {
			return answer, err
		}
		asking, stop := lifetime.Either(ctx, a.attached)
		a.CatchUp(asking) // the user sees the call before its request
		err = asking.Err()
		if err == nil {
			answer, err = put(asking, a.Frontend)
		}
		stop()
		if _, refused := errors.AsType[session.Refusal](err); (err == nil || refused) && !a.Unattended {
			s.journal.Update(s.noteUserAct)
		}
		if err == nil || ctx.Err() != nil || a.attached.Err() == nil {
			return answer, err
		}
	}
}
