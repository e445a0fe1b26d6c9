package agent

import (
	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// A Status says what a session is doing.
type Status struct {
	Title string
	// Busy is set while a turn or a command is open.
	Busy bool
	// Stop and Err say how the work ended, in the first status that is not Busy.
	Stop session.StopReason
	Err  error
	// Background lists the calls that run in the background, oldest first, for
	// a frontend with [Frontend.Wakes].
	Background []string
}

// wakes needs s.mu.
func (s *Session) wakes() bool {
	if s.front == nil {
		return false
	}
	if policy := s.settings.Tasks.Turn; s.front.WakesIsGuess && (policy == config.TurnEnd || policy == config.TurnWait) {
		return policy == config.TurnEnd
	}
	return s.front.Wakes
}

// unread reports whether the model has something to react to. It needs s.mu.
func (s *Session) unread() bool { return s.state.Unread || s.wakes() && s.state.News }

// react follows each change of what is running. It wakes the model before it
// reports, so that no frontend sees a session at rest with a result unread. It
// needs s.mu.
func (s *Session) react() {
	if !s.stirred || s.front == nil {
		return
	}
	s.stirred = false
	if s.wakes() && s.state.News && s.turn == nil && s.exclusive == nil && !s.closing && !s.attaching {
		s.turn = s.startTurn(s.takeUpNews)
		s.record(session.Woken{}) // which reports
		return
	}
	status := Status{Title: s.state.Title, Busy: len(s.turns) > 0 || s.attaching && s.wakes() && s.state.News}
	if !status.Busy {
		status.Stop, status.Err, s.ended = s.ended.Stop, s.ended.Err, Status{}
	}
	if s.wakes() {
		status.Background = s.state.Background()
	}
	if s.front.Status != nil {
		s.front.Status(status)
	}
}

// takeUpNews is a turn that no prompt opened. It makes a prompt's checks, since a
// result may come in the first moment of a resume.
func (s *Session) takeUpNews(t *Turn) (session.StopReason, error) {
	var err error
	if s.locked(func() { err = s.checkSettings() }); err != nil {
		return session.StopError, err
	}
	return s.converseWithHooks(t)
}

// stir is react for a change that no event tells of. It needs s.mu.
func (s *Session) stir() {
	s.stirred = true
	s.react()
}
