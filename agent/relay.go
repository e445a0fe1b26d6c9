package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A relay is a subagent's frontend: it shows the child's work as the progress of
// its parent's call, and passes its questions on to the user.
type relay struct {
	parent *Session
	link   tool.Call

	// These are guarded by the child's mu.
	cards view.Cards
	done  []string // a line for each call that has ended
	said  strings.Builder
	end   session.TurnEnd
}

func (r *relay) frontend() Frontend {
	editor := host{r.parent}.Editor()
	return Frontend{
		Show: r.show, Output: r.output, Permit: r.permit, ReadFile: editor.Read, WriteFile: editor.Write,
		Ask: func(ctx context.Context, q session.Question) (session.Answer, error) {
			q.Key = q.Call + "/" + q.Key
			return r.link.Ask(ctx, q)
		},
	}
}

// note keeps the child's last reply, and how its last turn ended.
func (r *relay) note(event session.Event) {
	switch e := event.(type) {
	case session.StepStart, session.Retracted:
		r.said.Reset()
		r.end = session.TurnEnd{}
	case session.Text:
		r.said.WriteString(e.Text)
	case session.TurnEnd:
		r.end = e
	}
}

func (r *relay) show(record session.Record) {
	const shown = 30
	r.note(record.Event)
	switch e := record.Event.(type) {
	case session.StepEnd:
		r.parent.charge(session.SideRequest{Purpose: subagentSource, Usage: e.Usage, Cost: e.Cost})
	case session.SideRequest:
		r.parent.charge(e)
	case session.Notice:
		r.parent.emit(e)
	case session.FileChanged: // so that /undo takes it back with the parent's turn
		e.Call = r.link.ID()
		_ = host{r.parent}.Commit(e) // the child's own copy is on disk
	default:
		if card := r.cards.Apply(record); card != nil {
			r.parent.locked(func() { r.mirror(card.ToolCall, e) })
			if card.State.Ended() {
				r.done = append(r.done[max(0, len(r.done)-shown):], string(card.State)+": "+card.Headline())
			}
			r.link.Report(session.Progress{Message: card.Headline(), Output: strings.Join(append(slices.Clone(r.done), card.Output), "\n")})
		}
	}
}

// mirror repeats the events of a child's edit, or of a call that the user was
// asked about, on a card in the parent's session. It needs the parent's mu.
func (r *relay) mirror(call session.ToolCall, event session.Event) {
	if _, edits := event.(session.Proposed); edits {
		r.openCard(call)
	}
	if r.parent.state.Call(call.ID) == nil {
		return
	}
	switch event.(type) {
	case session.Proposed, session.CallStarted, session.ToolResult:
		r.parent.record(event)
	}
}

// openCard needs the parent's mu. The parent's model never sees the call.
func (r *relay) openCard(call session.ToolCall) {
	if r.parent.state.Call(call.ID) == nil {
		call.Direct, call.Private = true, true
		r.parent.record(call)
	}
}

func (r *relay) output(call, text string) {
	r.parent.locked(func() {
		if r.parent.state.Call(call) != nil {
			r.parent.showOutput(call, text)
		}
	})
}

// permit waits for a user if the session is closed for now.
func (r *relay) permit(ctx context.Context, request PermissionRequest) (Decision, error) {
	var front *attachment
	if err := r.parent.await(ctx, func() bool { front = r.parent.front; return front != nil }); err != nil || front.Permit == nil {
		return Reject, err
	}
	r.parent.locked(func() { r.openCard(request.Call) })
	if r.parent.parent == nil {
		request.Reasons = append(slices.Clone(request.Reasons), "a subagent wants it")
	}
	decision, err := front.Permit(ctx, request)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		r.parent.locked(func() {
			// An editor withdraws every request with its turn, and a background task runs on.
			if c := r.parent.state.Call(r.link.ID()); c != nil && c.Background {
				err = errors.New("the request was dismissed")
			}
		})
	}
	return decision, err
}

// charge counts a request that is no step of this session's conversation.
func (s *Session) charge(request session.SideRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record(request)
	if meter := s.state.Meter; meter.Window > 0 && request.Cost > 0 {
		meter.Spent = s.state.Spent
		s.record(meter)
	}
}
