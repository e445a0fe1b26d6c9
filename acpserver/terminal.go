package acpserver

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// terminalMeta is Zed's extension for a terminal that only displays. The terminal
// has the ID of its call.
type terminalMeta struct {
	Info   *terminalInfo   `json:"terminal_info,omitempty"`
	Output *terminalOutput `json:"terminal_output,omitempty"`
	Exit   *terminalExit   `json:"terminal_exit,omitempty"`
}

type terminalInfo struct {
	ID  string `json:"terminal_id"`
	Dir string `json:"cwd"`
}

type terminalOutput struct {
	ID   string `json:"terminal_id"`
	Data string `json:"data"`
}

type terminalExit struct {
	ID   string `json:"terminal_id"`
	Code *int   `json:"exit_code"`
}

// A terminal is what has been sent to the editor about one command.
type terminal struct {
	status  acp.ToolCallStatus
	printed bool
}

// terminals shows running commands in an editor that can draw them.
type terminals struct {
	out  *outbox
	dir  string
	open map[string]*terminal // by call, until it ends
}

func (can abilities) showsAsTerminal(call session.ToolCall) bool {
	return can.terminals && call.Activity == session.Executing
}

// showAsTerminal gives the whole command as the title, since the card cannot be opened.
func (u *callUpdate) showAsTerminal(call session.ToolCall) {
	u.Title = view.Escape(redact.String(call.Title))
	u.Content = []callContent{{Type: "terminal", Terminal: call.ID}}
}

func (ts *terminals) start(u *callUpdate, call session.ToolCall) {
	u.showAsTerminal(call)
	u.Meta.Info = &terminalInfo{call.ID, ts.dir}
	ts.open[call.ID] = &terminal{status: u.Status}
}

func (ts *terminals) print(call, text string) {
	t := ts.open[call]
	if t == nil || text == "" {
		return
	}
	t.printed = true
	u := callUpdate{Kind: "tool_call_update", ID: call, Meta: terminalMeta{Output: &terminalOutput{call, text}}}
	if t.status == acp.ToolCallStatusInProgress {
		u.Status = t.status // Zed marks every running call as cancelled when a turn is
	}
	ts.out.send(u)
}

// update sends only a change of status: the output says the rest.
func (ts *terminals) update(card *view.Card) {
	t := ts.open[card.ID]
	if t.status == status(card.State) {
		return
	}
	u := callUpdate{Kind: "tool_call_update", ID: card.ID, Status: status(card.State)}
	u.showAsTerminal(card.ToolCall)
	if card.State.Ended() {
		switch {
		case !t.printed:
			ts.print(card.ID, card.Transcript())
		case card.State == session.Cancelled:
			ts.print(card.ID, "\n[cancelled]\n")
		}
		u.Meta.Exit = &terminalExit{card.ID, card.ExitCode}
		delete(ts.open, card.ID)
	}
	t.status = u.Status
	ts.out.send(u)
}
