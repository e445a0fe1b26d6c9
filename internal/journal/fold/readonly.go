package fold

import "github.com/belay/belay/session"

// ReadOnlySetting follows the prompt of a turn that may change nothing. That holds through
// a restart, and for a turn that one of its tasks opens later.
const ReadOnlySetting = "readOnlyTurn"

// trackReadOnly must run before Apply has changed the rest of the state.
func (s *State) trackReadOnly(event session.Event) {
	switch e := event.(type) {
	case session.Prompt:
		s.ReadOnly = s.ReadOnly && s.Prompted
	case session.Setting:
		s.ReadOnly = s.ReadOnly || e.Name == ReadOnlySetting
	case session.TurnEnd:
		s.ReadOnly = s.ReadOnly && (e.Reason == session.StopInterrupted || e.Detached)
	case session.Undo:
		s.ReadOnly = false
	case session.ToolResult:
		if c := s.calls[e.Call]; c != nil && c.ReadOnly && c.Background && !e.Stopped && !s.TurnOpen {
			s.ReadOnly = true
		}
	}
}
