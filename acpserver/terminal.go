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

// A terminal is what the editor has been told of a command.
type terminal struct {
	status  acp.ToolCallStatus
	printed bool
}

func (f *frontend) isTerminal(call session.ToolCall) bool {
	return f.conn.can.terminals && call.Activity == session.Executing
}

// showAsTerminal gives the whole command as the title, since the card cannot be opened.
func (u *callUpdate) showAsTerminal(call session.ToolCall) {
	u.Title = view.Spell(redact.String(call.Title))
	u.Content = []callContent{{Type: "terminal", Terminal: call.ID}}
}

func (f *frontend) openTerminal(u *callUpdate, call session.ToolCall) {
	u.showAsTerminal(call)
	u.Meta.Info = &terminalInfo{call.ID, f.dir}
	f.terminals[call.ID] = &terminal{status: u.Status}
}

func (f *frontend) printOutput(call, text string) {
	t := f.terminals[call]
	if t == nil || text == "" {
		return
	}
	t.printed = true
	u := callUpdate{Kind: "tool_call_update", ID: call, Meta: terminalMeta{Output: &terminalOutput{call, text}}}
	if t.status == acp.ToolCallStatusInProgress {
		u.Status = t.status // Zed marks every running call as cancelled when a turn is
	}
	f.send(u)
}

// updateTerminal sends only a change of status: the output says the rest.
func (f *frontend) updateTerminal(card *view.Card) {
	t := f.terminals[card.ID]
	if t.status == status(card.State) {
		return
	}
	u := callUpdate{Kind: "tool_call_update", ID: card.ID, Status: status(card.State)}
	u.showAsTerminal(card.ToolCall)
	if card.State.Ended() {
		switch {
		case !t.printed:
			f.printOutput(card.ID, card.Transcript())
		case card.State == session.Cancelled:
			f.printOutput(card.ID, "\n[cancelled]\n")
		}
		u.Meta.Exit = &terminalExit{card.ID, card.ExitCode}
		delete(f.terminals, card.ID)
	}
	t.status = u.Status
	f.send(u)
}
