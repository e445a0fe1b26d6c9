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

// showNotice shows a notice or a compaction: as ACP's update for it if the editor supports that, or
// else as text in the conversation.
func (t *transcript) showNotice(r session.Record) {
	can := t.out.can
	if u, ok := compaction(r.Event); ok && can.compaction {
		t.midMessage = false
		t.out.send(u)
		return
	}
	n, ok := view.AsNotice(r.Event)
	answers := n.Level == session.LevelReply || n.Level == session.LevelError
	switch {
	case !ok:
	case can.notices && !answers:
		if !t.replaying { // they are no part of the history
			title, rest, _ := strings.Cut(strings.TrimSpace(view.Clean(n.Text)), "\n")
			t.out.send(noticeUpdate{"notice", cmp.Or(n.Level, session.LevelInfo), title, rest})
		}
	case can.dropsIdleUpdates && !t.busy && !t.replaying && !answers:
		t.postponed = append(t.postponed, r)
	default:
		t.sendOwnText(r, view.Notice(n))
	}
}

func compaction(event session.Event) (compactionUpdate, bool) {
	u := compactionUpdate{Kind: "compaction_update"}
	switch e := event.(type) {
	case session.CompactionStarted:
		u.ID, u.Status = e.ID, "in_progress"
	case session.CompactionEnded:
		u.ID, u.Status, u.Error = e.ID, "failed", view.Clean(e.Error)
		if e.Error == "" {
			u.Status, u.Summary = "completed", []block.Block{block.Text(e.Summary)}
		}
	}
	return u, u.Status != ""
}
