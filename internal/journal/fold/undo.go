package fold

import (
	"maps"

	"github.com/belay/belay/session"
)

// turns finds where the turns that still stand begin, among events as they come.
type turns struct {
	starts []int
	open   bool
}

// see takes the event that has this index.
func (t *turns) see(index int, event session.Event) {
	switch event.(type) {
	case session.Prompt:
		if !t.open {
			t.starts, t.open = append(t.starts, index), true
		}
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
			events = events[:start]
		}
	}
	if start, ok := t.pop(); ok {
		return events[start:]
	}
	return nil
}

// undo builds the history again without the last turn. What older tasks said
// during that turn is kept, and so waits for the model once more.
func (h *History) undo() {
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
