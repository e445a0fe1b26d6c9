package frontend

import (
	"cmp"
	"context"
	"slices"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// A Slot holds a session's frontends. In a host there can be any number, and elsewhere one at most.
type Slot struct {
	journal *journal.Journal
	state   journal.Guarded[slotState]
	// Pending is what the session waits for from its user.
	Pending PendingList
	acts    journal.Guarded[userActs]
	// interruptible has the functions that end the contexts of [Slot.UntilUserWrites].
	interruptible journal.Guarded[[]*context.CancelCauseFunc]
}

type slotState struct {
	// attached has those that have never written first, and the one that wrote last at its end.
	// It is replaced and never changed, so it can be used outside the lock.
	attached []*Attachment
	// whenEmpty is the presence while none is attached.
	whenEmpty Presence
	// starter is the frontend whose message has begun the work, or nil.
	starter *Attachment
	held    heldText
}

// NewSlot returns an empty slot.
func NewSlot(j *journal.Journal) *Slot {
	s := &Slot{journal: j, Pending: PendingList{journal: j}}
	j.Update(func(tx *journal.Tx) {
		tx.Observe(s.noteMessage)
		tx.Forward(s.showRemotely)
	})
	return s
}

// Attach adds a frontend. The caller must start it.
func (s *Slot) Attach(tx *journal.Tx, f Frontend) *Attachment {
	added := newAttachment(f)
	if !f.Remote {
		tx.Subscribe(added.feed)
	}
	all := s.All(tx)
	place := len(slices.DeleteFunc(slices.Clone(all), func(a *Attachment) bool { return a.state.In(tx).hasWritten }))
	s.state.In(tx).attached = slices.Insert(slices.Clone(all), place, added)
	s.noteUserAct(tx)
	return added
}

// Drop takes frontends out, and withdraws the requests that they have open. whenEmpty is [Away] or
// [Absent]. The caller must close them.
func (s *Slot) Drop(tx *journal.Tx, whenEmpty Presence, dropped ...*Attachment) {
	rest := slices.DeleteFunc(slices.Clone(s.All(tx)), func(a *Attachment) bool { return slices.Contains(dropped, a) })
	for _, a := range dropped {
		a.detach()
		tx.Unsubscribe(a.feed)
	}
	state := s.state.In(tx)
	state.attached, state.whenEmpty = rest, whenEmpty
	tx.Wake()
}

// All returns the frontends, each of which has been given all that is logged so far.
func (s *Slot) All(tx *journal.Tx) []*Attachment {
	s.releaseText(tx)
	return s.state.In(tx).attached
}

// Count returns how many frontends are attached.
func (s *Slot) Count(tx *journal.Tx) int { return len(s.state.In(tx).attached) }

// Has reports whether a frontend is attached.
func (s *Slot) Has(tx *journal.Tx, a *Attachment) bool {
	return slices.Contains(s.state.In(tx).attached, a)
}

// Any reports whether any frontend matches.
func (s *Slot) Any(tx *journal.Tx, match func(*Attachment) bool) bool {
	return slices.ContainsFunc(s.state.In(tx).attached, match)
}

// Lead returns the frontend that wrote last, or else the newest, or nil. A turn ends as that one expects.
func (s *Slot) Lead(tx *journal.Tx) *Attachment {
	return s.last(tx, func(*Attachment) bool { return true })
}

// CurrentEditor is Lead among the frontends that hold files, and if possible still read. A message from a phone does not make an
// editor's unsaved text any less the user's.
func (s *Slot) CurrentEditor() *Attachment {
	return journal.Get(s.journal, func(tx *journal.Tx) *Attachment {
		isEditor := func(a *Attachment) bool { return a.ReadFile != nil || a.WriteFile != nil }
		return cmp.Or(s.last(tx, func(a *Attachment) bool { return isEditor(a) && !a.state.In(tx).isStalled }), s.last(tx, isEditor))
	})
}

// Local returns the frontend of a session that is not in a host, or nil. The session may wait for that one.
func (s *Slot) Local(tx *journal.Tx) *Attachment {
	return s.last(tx, func(a *Attachment) bool { return !a.Remote })
}

func (s *Slot) last(tx *journal.Tx, match func(*Attachment) bool) *Attachment {
	for _, a := range slices.Backward(s.state.In(tx).attached) {
		if match(a) {
			return a
		}
	}
	return nil
}

// NoteWriter makes a frontend the lead, as it sends a message. joinsWork is set if work is under way.
func (s *Slot) NoteWriter(tx *journal.Tx, writer *Attachment, joinsWork bool) {
	if !joinsWork {
		s.state.In(tx).starter = writer
	}
	all := s.All(tx)
	if i := slices.Index(all, writer); i >= 0 {
		writer.state.In(tx).hasWritten = true
		s.state.In(tx).attached = slices.Concat(all[:i], all[i+1:], all[i:i+1])
	}
}

// ShowDrafts passes on the calls that the model is writing, after the events so far.
func (s *Slot) ShowDrafts(tx *journal.Tx, calls []session.ToolCall) {
	for _, a := range s.All(tx) {
		if a.Drafts != nil {
			a.feed.Offer(journal.Item{Run: func() { a.Drafts(calls) }}, len(calls))
		}
	}
}

// ShowOutput is [Attachment.ShowOutput] for each frontend.
func (s *Slot) ShowOutput(tx *journal.Tx, call, text string) {
	for _, a := range s.All(tx) {
		a.ShowOutput(tx, call, text)
	}
}

// NotifyChanged tells the frontends that commands or options may have changed.
func (s *Slot) NotifyChanged() {
	defer fault.CatchPanic(nil)
	for _, a := range journal.Get(s.journal, s.All) {
		switch {
		case a.Changed == nil:
		case a.Remote:
			a.add(journal.Item{Run: a.Changed})
		default:
			a.Changed()
		}
	}
}
