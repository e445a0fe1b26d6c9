package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// EffectiveLog is a log without the turns that have been undone. It is for /undo, /redo and /diff.
type EffectiveLog struct {
	events []session.Event
	// logPositions holds the place in the log of each turn's first prompt.
	logPositions []int
	turns        turnIndex
	settings     map[string][]string
	// Redoable are the Undos that a Redo can take back, the last one first to go.
	Redoable []session.Undo
	// Undos are all that the log has.
	Undos []session.Undo
}

// EffectiveLogOf folds a whole log.
func EffectiveLogOf(records []session.Record) *EffectiveLog {
	s, redone := new(EffectiveLog), map[int]bool{}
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
		if endsRedo(r.Event) {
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

func (s *EffectiveLog) apply(place int, event session.Event) {
	undo, isUndo := event.(session.Undo)
	if !isUndo {
		s.turns.add(len(s.events), event)
		if len(s.turns.starts) > len(s.logPositions) {
			s.logPositions = append(s.logPositions, place)
		}
		s.events = append(s.events, event)
	} else if start, ok := s.turns.pop(undo.Turns); ok {
		// An older turn's task may have changed files meanwhile.
		s.events = append(s.events[:start], slices.DeleteFunc(s.events[start:], func(e session.Event) bool { return !changesFiles(e) })...)
		s.logPositions = s.logPositions[:len(s.turns.starts)]
	}
}

// Turns counts those that an Undo could take back.
func (s *EffectiveLog) Turns() int { return len(s.logPositions) }

// Last returns the events of the last n turns, with all that came after them and still
// stands, and the place in the log at which they begin. n is from 1 to [EffectiveLog.Turns].
func (s *EffectiveLog) Last(n int) (events []session.Event, place int) {
	first := len(s.logPositions) - n
	return s.events[s.turns.starts[first]:], s.logPositions[first]
}

// Since returns the events of the turns that still stand, and that began at this place in the log or later.
func (s *EffectiveLog) Since(place int) []session.Event {
	first, _ := slices.BinarySearch(s.logPositions, place)
	if first == len(s.logPositions) {
		return nil
	}
	return s.events[s.turns.starts[first]:]
}

// Settings returns each value that a setting has had, also in an undone turn.
func (s *EffectiveLog) Settings(name string) []string { return s.settings[name] }

// Prompts returns the first prompt of each of the last n turns.
func (s *EffectiveLog) Prompts(n int) (prompts []session.Prompt) {
	for _, start := range s.turns.starts[len(s.logPositions)-n:] {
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
