package subagent

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/engine/calls"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A report is a subagent's last reply, and how its last turn ended.
type report struct {
	prompted   bool
	said       strings.Builder
	paragraphs view.Paragraphs
	end        session.TurnEnd
	edited     []string // the paths of the files that it has changed
}

func (r *report) note(event session.Event) {
	switch e := r.paragraphs.Apply(session.Record{Event: event}).Event.(type) {
	case session.Prompt:
		r.prompted = true
	case session.StepStart, session.Retracted:
		r.said.Reset()
		r.end = session.TurnEnd{}
	case session.Text:
		r.said.WriteString(e.Text)
	case session.FileChanged:
		r.edited = append(r.edited, e.Path)
	case session.TurnEnd:
		r.end = e
	}
}

func (r *report) result() tool.Result {
	text := cmp.Or(strings.TrimSpace(r.said.String()), "The subagent gave no report.")
	if r.end.Reason != session.StopDone {
		return calls.Failure(fmt.Errorf("the subagent stopped early: %s %s\n%s", r.end.Reason, r.end.Error, text))
	}
	return tool.Text(text)
}
