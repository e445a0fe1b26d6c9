package fold

import (
	"maps"
	"slices"

	"github.com/belay/belay/session"
)

// turns finds where the turns that still stand begin, among events as they come.
type turns struct {
	starts []int
	open   bool
}

// see takes the event that has this index.
func (t *turns) see(index int, event session.Event) {
	switch e := event.(type) {
	case session.Prompt:
		if !t.open && !e.Resent { // a retry is undone with the turn that failed
			t.starts = append(t.starts, index)
		}
		t.open = true
	case session.TurnEnd:
		t.open = false
	}
}

// pop forgets the last turn, and returns where it began.
func (t *turns) pop() (start int, ok bool) {
	if len(t.starts) == 0 {
		return 0, false
	}
	start, t.starts = t.starts[len(t.starts)-1], t.starts[:len(t.starts)-1]
	return start, true
}

// LastTurn returns the events of the turn that an Undo would take back, with
// all that came after it and still stands.
func LastTurn(records []session.Record) []session.Event {
	var (
		events []session.Event
		t      turns
	)
	for _, r := range records {
		if _, undo := r.Event.(session.Undo); !undo {
			t.see(len(events), r.Event)
			events = append(events, r.Event)
		} else if start, ok := t.pop(); ok {
			// An older turn's task may have changed files meanwhile.
			events = append(events[:start], slices.DeleteFunc(events[start:], func(e session.Event) bool { return !changesFiles(e) })...)
		}
	}
	if start, ok := t.pop(); ok {
		return events[start:]
	}
	return nil
}

func changesFiles(e session.Event) bool {
	switch e.(type) {
	case session.FileChanged, session.Checkpoint:
		return true
	}
	return false
}

// Forget frees the events so far, and keeps no more: they hold all that a summary has
// replaced. From now on, the history must be folded anew once it is [History.Outdated].
func (h *History) Forget() { h.events, h.turns, h.forgets = nil, turns{}, true }

// Outdated reports whether there has been an Undo since [History.Forget].
func (h *History) Outdated() bool { return h.outdated }

// undo builds the history again without the last turn. What older tasks said
// during that turn is kept, and so waits for the model once more.
func (h *History) undo() {
	h.outdated = h.forgets
	start, ok := h.turns.pop()
	if !ok {
		return
	}
	events := h.events
	*h = History{}
	for i, e := range events {
		call, isCall := e.(session.ToolCall)
		if i < start || CallOf(e) != "" && (!isCall || call.Direct) {
			h.Apply(e)
		}
	}
}

func (s *State) see(e session.FileSeen) {
	if s.Seen == nil {
		s.Seen = map[string]string{}
	}
	if n := len(s.seenBefore); n > 0 {
		if _, noted := s.seenBefore[n-1][e.Path]; !noted {
			s.seenBefore[n-1][e.Path] = s.Seen[e.Path]
		}
	}
	s.Seen[e.Path] = e.Digest
}

// unsee forgets what the model read in an undone turn. Otherwise it could write
// from an older text over what the user has changed since.
func (s *State) unsee() {
	if n := len(s.seenBefore); n > 0 {
		maps.Copy(s.Seen, s.seenBefore[n-1])
		s.seenBefore = s.seenBefore[:n-1]
	}
}
