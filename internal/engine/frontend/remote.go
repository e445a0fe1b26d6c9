package frontend

import (
	"strings"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// This file passes records to a host's clients. The lead gets each piece of the model's text at once.
// The others get the pieces joined, a few times a second, so that they cost the lead next to nothing.

// joinFor is how long text is held back for the others.
const joinFor = 50 * time.Millisecond

// heldText is the text, or the thought, that only the lead has been given.
type heldText struct {
	text      strings.Builder
	isThought bool
	since     time.Time
	timer     *time.Timer
}

func (s *Slot) showRemotely(tx *journal.Tx, item journal.Item) {
	state, r := s.state.In(tx), item.Record
	if len(state.attached) == 0 || !state.attached[0].Remote {
		return
	}
	text, isThought, isPiece := pieceOf(r.Event)
	if !isPiece || len(state.attached) == 1 {
		for _, a := range s.All(tx) {
			a.add(item)
		}
		return
	}
	held := &state.held
	if held.isThought != isThought {
		s.releaseText(tx)
	}
	if held.timer == nil {
		held.isThought, held.since = isThought, r.At
		held.timer = time.AfterFunc(joinFor, func() { s.journal.Update(s.releaseText) })
	}
	held.text.WriteString(text)
	state.attached[len(state.attached)-1].add(item)
}

func pieceOf(event session.Event) (text string, isThought, isPiece bool) {
	switch e := event.(type) {
	case session.Text:
		return e.Text, false, true
	case session.Reasoning:
		return e.Text, true, e.Seal == nil
	}
	return "", false, false
}

// releaseText gives the others the text that was held back. It must come before anything else that they
// are given, and before the list of frontends changes.
func (s *Slot) releaseText(tx *journal.Tx) {
	state := s.state.In(tx)
	held := &state.held
	if held.timer == nil {
		return
	}
	held.timer.Stop()
	r := session.Record{At: held.since, Event: session.Text{Text: held.text.String()}}
	if held.isThought {
		r.Event = session.Reasoning{Text: held.text.String()}
	}
	*held = heldText{}
	for _, a := range state.attached[:len(state.attached)-1] {
		a.add(journal.Item{Record: r})
	}
}
