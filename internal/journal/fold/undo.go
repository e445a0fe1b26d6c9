package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// A turnIndex records at which events the turns begin that have not been undone.
type turnIndex struct {
	starts []int
	open   bool
}

// add notes the event that has this index.
func (t *turnIndex) add(index int, event session.Event) {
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

// pop forgets the last n turns, or all that there are, and returns where they began.
func (t *turnIndex) pop(n int) (start int, ok bool) {
	if len(t.starts) == 0 {
		return 0, false
	}
	kept := max(len(t.starts)-max(n, 1), 0)
	start, t.starts = t.starts[kept], t.starts[:kept]
	return start, true
}

// UndoTopic is that of the fact which tells the model what undone turns have left behind.
// It follows its Undo, and a Redo takes it back too.
const UndoTopic = "undo"

func isUndoFact(event session.Event) bool {
	fact, ok := event.(session.Fact)
	return ok && fact.Topic == UndoTopic
}

// endsRedo reports whether an event continues the conversation, after which no earlier Undo can be
// redone.
func endsRedo(event session.Event) bool {
	switch event.(type) {
	case session.Prompt, session.StepStart, session.CompactionStarted:
		return true
	}
	return false
}

// DropEvents frees the events so far, and keeps no more: they hold all that a summary has
// replaced. From now on, the history must be folded anew once it is [History.Outdated].
func (h *History) DropEvents() {
	h.events, h.redoable, h.turns, h.dropsEvents = nil, nil, turnIndex{}, true
}

// Outdated reports whether there has been an Undo or a Redo since [History.DropEvents].
func (h *History) Outdated() bool { return h.outdated }

// undo builds the history again without the last turns. What older tasks reported during those is
// kept, and goes to the model once more.
func (h *History) undo(count int) {
	h.outdated = h.dropsEvents
	start, ok := h.turns.pop(count)
	if !ok {
		return
	}
	events, redoable := h.events, h.redoable
	redoable = append(redoable, events)
	*h = History{}
	for i, e := range events {
		call, isCall := e.(session.ToolCall)
		if i < start || CallOf(e) != "" && (!isCall || call.Direct && call.Purpose != session.ForCheck) {
			h.Apply(e)
		}
	}
	h.redoable = redoable
}

// keepForRedo adds an event to what the history would hold without each Undo.
func (h *History) keepForRedo(event session.Event) {
	if endsRedo(event) {
		h.redoable = nil
	}
	for i := range h.redoable {
		if !isUndoFact(event) {
			h.redoable[i] = append(h.redoable[i], event)
		}
	}
}

// redo builds the history as if there had not been the last Undo.
func (h *History) redo() {
	h.outdated = h.dropsEvents
	n := len(h.redoable)
	if n == 0 {
		return
	}
	events, rest := h.redoable[n-1], h.redoable[:n-1]
	*h = History{}
	for _, e := range events {
		h.Apply(e)
	}
	h.redoable = rest
}

// trackSeen follows which text of each file the model knows.
func (s *State) trackSeen(event session.Event) {
	if endsRedo(event) {
		s.undoneSeen = nil
	}
	switch e := event.(type) {
	case session.FileSeen:
		s.markSeen(e)
	case session.Undo:
		s.undoSeen(e.Turns)
	case session.Redo:
		s.redoSeen()
	}
}

func (s *State) markSeen(e session.FileSeen) {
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

// undoSeen forgets what the model read in undone turns. Otherwise it could write
// from an older text over what the user has changed since.
func (s *State) undoSeen(count int) {
	var undone []map[string]string
	for ; len(undone) < max(count, 1) && len(s.seenBefore) > 0; s.seenBefore = s.seenBefore[:len(s.seenBefore)-1] {
		undone = append(undone, s.swapSeen(s.seenBefore[len(s.seenBefore)-1]))
	}
	s.undoneSeen = append(s.undoneSeen, undone)
}

// redoSeen reverses the last undoSeen.
func (s *State) redoSeen() {
	if n := len(s.undoneSeen); n > 0 {
		for _, digests := range slices.Backward(s.undoneSeen[n-1]) {
			s.seenBefore = append(s.seenBefore, s.swapSeen(digests))
		}
		s.undoneSeen = s.undoneSeen[:n-1]
	}
}

// swapSeen puts digests into Seen, and returns what they have replaced.
func (s *State) swapSeen(digests map[string]string) map[string]string {
	replaced := map[string]string{}
	for path, digest := range digests {
		replaced[path], s.Seen[path] = s.Seen[path], digest
	}
	return replaced
}
