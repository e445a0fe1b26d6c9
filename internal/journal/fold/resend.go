package fold

import (
	"reflect"
	"slices"

	"github.com/belay/belay/session"
)

// A turn that fails leaves its prompts in the history, so that "try again" has something
// to refer to. An editor's Retry sends the prompt itself again, which must not double it.

func (s *State) trackFailed(event session.Event) {
	switch e := event.(type) {
	case session.Prompt:
		if e.Resent {
			return
		}
		if !s.Prompted { // after another prompt, "that message again" would mean the other
			s.prompts, s.failed = nil, 0
		}
		s.prompts = append(s.prompts, e.Content)
	case session.TurnEnd:
		s.failed = len(s.prompts)
		if e.Reason != session.StopError {
			s.prompts, s.failed = nil, 0
		}
	case session.CompactionEnded:
		if e.Error == "" { // they may be in the summary only
			s.prompts, s.failed = nil, 0
		}
	case session.Undo:
		s.prompts, s.failed = nil, 0
	}
}

// IsFailedPrompt reports whether the history has this very prompt, from a turn that has just failed.
func (s *State) IsFailedPrompt(content []session.Part) bool {
	return slices.ContainsFunc(s.prompts[:s.failed], func(old []session.Part) bool { return reflect.DeepEqual(old, content) })
}
