package acpserver

import (
	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// An update is the payload of one session/update, ready to be marshalled.
type update any

// An encoder builds the messages of one version of ACP. It keeps no state. A method returns no
// updates for what its version cannot express.
type encoder interface {
	handshake(info *acp.Implementation, auth []authMethod) initializeResult

	// opened is the reply to a request that opens a session.
	opened(id string, options []session.Option) openResult
	options(options []session.Option) []configOption
	optionsChanged(before, after []session.Option) []update
	commands(commands []session.SlashCommand) update

	userMessage(id string, content []block.Block, isOwn bool) []update
	// chunk is a piece of the message or thought with this ID.
	chunk(kind, id, text string) update
	// retraction removes all that was sent of a message.
	retraction(id string) []update
	plan(entries []acp.PlanEntry) update

	// newCall and changedCall add this version's fields to an update that has the common ones.
	newCall(u callUpdate) update
	changedCall(u callUpdate, card *view.Card) update
	diff(d session.Diff) callContent
	// terminalStart and terminalExit return what to send before the update of the command's call, which they may add to.
	terminalStart(u *callUpdate, command, dir string) []update
	terminalOutput(call, text string, running bool) update
	terminalExit(u *callUpdate, code *int) []update
	permissionRequest(about target, call callUpdate, options []acp.PermissionOption) permissionRequest

	state(s sessionState) []update
	replayEnd() []update
}
