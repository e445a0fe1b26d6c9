package acpserver

import (
	"cmp"
	"strings"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

type noticeUpdate struct {
	Kind        string        `json:"sessionUpdate"`
	Severity    session.Level `json:"severity"`
	Title       string        `json:"title"`
	Description string        `json:"description,omitempty"`
}

type compactionUpdate struct {
	Kind    string        `json:"sessionUpdate"`
	ID      string        `json:"compactionId"`
	Status  string        `json:"status"`
	Summary []block.Block `json:"summary,omitempty"`
	Error   string        `json:"error,omitempty"`
}

// notify tells the user something of belay's own: in the protocol's words for
// it if the editor knows them, else in the conversation.
func (f *frontend) notify(r session.Record) {
	can := f.conn.can
	if update, ok := compaction(r.Event); ok && can.compaction {
		f.midSpeech = false
		f.send(update)
		return
	}
	n, ok := view.AsNotice(r.Event)
	answers := n.Level == session.LevelReply || n.Level == session.LevelError
	switch {
	case !ok:
	case can.notices && !answers:
		if !f.replaying { // they are no part of the history
			title, rest, _ := strings.Cut(strings.TrimSpace(view.Clean(n.Text)), "\n")
			f.send(noticeUpdate{"notice", cmp.Or(n.Level, session.LevelInfo), title, rest})
		}
	case can.deafAtRest && !f.busy && !f.replaying && !answers:
		f.postponed = append(f.postponed, r)
	default:
		f.aside(r, view.Notice(n))
	}
}

func compaction(event session.Event) (compactionUpdate, bool) {
	u := compactionUpdate{Kind: "compaction_update"}
	switch e := event.(type) {
	case session.CompactionStarted:
		u.ID, u.Status = e.ID, "in_progress"
	case session.CompactionEnded:
		if u.ID, u.Status, u.Error = e.ID, "failed", view.Clean(e.Error); e.Error == "" {
			u.Status, u.Summary = "completed", []block.Block{block.Text(e.Summary)}
		}
	}
	return u, u.Status != ""
}
