package acpserver

import (
	"cmp"
	"fmt"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// terminals shows commands in an editor that can draw them. A terminal has the ID of its call.
type terminals struct {
	out  *outbox
	dir  string
	open map[string]*terminal // by call, until it ends
}

// A terminal is what has been sent to the editor about one command.
type terminal struct {
	status  acp.ToolCallStatus
	title   string
	printed bool
}

// drawsAsTerminal reports whether a call's whole card is a terminal, as it is in Zed under v1. Such a card
// shows only its title and its output.
func (can abilities) drawsAsTerminal(call session.ToolCall) bool {
	return can.terminals && !can.states && call.Activity == session.Executing
}

// showAsTerminal gives the whole command as the title, since the card cannot be opened.
func (u *callUpdate) showAsTerminal(call session.ToolCall) {
	u.Title = view.Escape(redact.String(call.Title))
	u.Content = []callContent{{Type: "terminal", Terminal: call.ID}}
}

// start opens a call's terminal, unless it has one.
func (ts *terminals) start(u *callUpdate, call session.ToolCall) {
	if ts.open[call.ID] == nil {
		ts.open[call.ID] = &terminal{status: u.Status, title: u.Title}
		ts.out.sendAll(ts.out.encode.terminalStart(u, view.Escape(redact.String(call.Title)), cmp.Or(call.Dir, ts.dir)))
	}
}

func (ts *terminals) print(call, text string) {
	if t := ts.open[call]; t != nil && text != "" {
		t.printed = true
		ts.out.send(ts.out.encode.terminalOutput(call, text, t.status == acp.ToolCallStatusInProgress))
	}
}

// end closes the terminal of a call that has ended.
func (ts *terminals) end(u *callUpdate, card *view.Card) {
	if !ts.open[card.ID].printed {
		ts.print(card.ID, card.Transcript())
	}
	ts.out.sendAll(ts.out.encode.terminalExit(u, card.ExitCode))
	delete(ts.open, card.ID)
}

// update sends a card that is a terminal, if its status or title has changed: the output says the rest.
// unprompted is set while the editor shows no sign of work by itself.
func (ts *terminals) update(card *view.Card, unprompted bool) {
	t := ts.open[card.ID]
	u := callUpdate{Kind: "tool_call_update", ID: card.ID, Status: status(card.State)}
	u.showAsTerminal(card.ToolCall)
	if remark := terminalRemark(card, unprompted); remark != "" {
		u.Title += "\n# " + remark
	}
	if t.status == u.Status && t.title == u.Title {
		return
	}
	if card.State.Ended() {
		ts.end(&u, card)
	}
	t.status, t.title = u.Status, u.Title
	ts.out.send(u)
}

// terminalRemark says what Zed's terminal does not: it draws a command that waits or runs as one
// that has succeeded, and shows no exit code.
func terminalRemark(card *view.Card, unprompted bool) string {
	switch {
	case card.State == "":
		return "not run yet"
	case card.State.Ended() && !card.HasRun():
		return "not run"
	case card.State == session.Cancelled:
		return "cancelled"
	case card.ExitCode != nil && *card.ExitCode != 0:
		return fmt.Sprintf("failed with exit code %d", *card.ExitCode)
	case card.State.Ended():
	case card.Background:
		return "still running, as task " + card.ID
	case unprompted && card.HasRun():
		return "still running"
	}
	return ""
}

// forget makes the next update of a terminal go out, although nothing has changed here.
func (ts *terminals) forget(call string) {
	if t := ts.open[call]; t != nil {
		t.title = ""
	}
}
