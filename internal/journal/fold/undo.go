package fold

import (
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

// pop forgets the last n turns, or all that there are, and returns where they began.
func (t *turns) pop(n int) (start int, ok bool) {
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

// goesOn reports whether the talk goes on with an event, so that no Undo before it can be redone.
func goesOn(event session.Event) bool {
	switch event.(type) {
	case session.Prompt, session.StepStart, session.CompactionStarted:
		return true
	}
	return false
}

// Standing is a log without what has been undone. It is for /undo, /redo and /diff.
type Standing struct {
	events []session.Event
	// places holds the place in the log of each turn's first prompt.
	places   []int
	turns    turns
	settings map[string][]string
	// Redoable are the Undos that a Redo can take back, the last one first to go.
	Redoable []session.Undo
	// Undos are all that the log has.
	Undos []session.Undo
}

// StandingOf folds a whole log.
func StandingOf(records []session.Record) *Standing {
	s, redone := new(Standing), map[int]bool{}
	var open []int
	for i, r := range records {
		switch e := r.Event.(type) {
		case session.Undo:
			open, s.Undos = append(open, i), append(s.Undos, e)
		case session.Setting:
			if e.Value != "" {
				put(&s.settings, e.Name, append(s.settings[e.Name], e.Value))
			}
		case session.Redo:
			if n := len(open); n > 0 {
				redone[open[n-1]], open = true, open[:n-1]
			}
		}
		if goesOn(r.Event) {
			open = nil
		}
	}
	for _, i := range open {
		s.Redoable = append(s.Redoable, records[i].Event.(session.Undo))
	}
	for i, r := range records {
		if !redone[i] {
			s.apply(i, r.Event)
		}
	}
	return s
}

func (s *Standing) apply(place int, event session.Event) {
	undo, isUndo := event.(session.Undo)
	if !isUndo {
		if s.turns.see(len(s.events), event); len(s.turns.starts) > len(s.places) {
			s.places = append(s.places, place)
		}
		s.events = append(s.events, event)
	} else if start, ok := s.turns.pop(undo.Turns); ok {
		// An older turn's task may have changed files meanwhile.
		s.events = append(s.events[:start], slices.DeleteFunc(s.events[start:], func(e session.Event) bool { return !changesFiles(e) })...)
		s.places = s.places[:len(s.turns.starts)]
	}
}

// Turns counts those that an Undo could take back.
func (s *Standing) Turns() int { return len(s.places) }

// Last returns the events of the last n turns, with all that came after them and still
// stands, and the place in the log at which they begin. n is from 1 to [Standing.Turns].
func (s *Standing) Last(n int) (events []session.Event, place int) {
	first := len(s.places) - n
	return s.events[s.turns.starts[first]:], s.places[first]
}

// Settings returns each value that a setting has had, also in an undone turn.
func (s *Standing) Settings(name string) []string { return s.settings[name] }

// Prompts returns the first prompt of each of the last n turns.
func (s *Standing) Prompts(n int) (prompts []session.Prompt) {
	for _, start := range s.turns.starts[len(s.places)-n:] {
		prompts = append(prompts, s.events[start].(session.Prompt))
	}
	return prompts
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
func (h *History) Forget() { h.events, h.redoable, h.turns, h.forgets = nil, nil, turns{}, true }

// Outdated reports whether there has been an Undo or a Redo since [History.Forget].
func (h *History) Outdated() bool { return h.outdated }

// undo builds the history again without the last turns. What older tasks said
// during those is kept, and so waits for the model once more.
func (h *History) undo(count int) {
	h.outdated = h.forgets
	start, ok := h.turns.pop(count)
	if !ok {
		return
	}
	events, redoable := h.events, append(h.redoable, h.events)
	*h = History{}
	for i, e := range events {
		call, isCall := e.(session.ToolCall)
		if i < start || CallOf(e) != "" && (!isCall || call.Direct) {
			h.Apply(e)
		}
	}
	h.redoable = redoable
}

// keepForRedo adds an event to what the history would hold without each Undo.
func (h *History) keepForRedo(event session.Event) {
	if goesOn(event) {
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
	h.outdated = h.forgets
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
	if goesOn(event) {
		s.unseen = nil
	}
	switch e := event.(type) {
	case session.FileSeen:
		s.see(e)
	case session.Undo:
		s.unsee(e.Turns)
	case session.Redo:
		s.seeAgain()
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

// unsee forgets what the model read in undone turns. Otherwise it could write
// from an older text over what the user has changed since.
func (s *State) unsee(count int) {
	var undone []map[string]string
	for ; len(undone) < max(count, 1) && len(s.seenBefore) > 0; s.seenBefore = s.seenBefore[:len(s.seenBefore)-1] {
		undone = append(undone, s.swapSeen(s.seenBefore[len(s.seenBefore)-1]))
	}
	s.unseen = append(s.unseen, undone)
}

// seeAgain takes the last unsee back.
func (s *State) seeAgain() {
	if n := len(s.unseen); n > 0 {
		for _, digests := range slices.Backward(s.unseen[n-1]) {
			s.seenBefore = append(s.seenBefore, s.swapSeen(digests))
		}
		s.unseen = s.unseen[:n-1]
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
