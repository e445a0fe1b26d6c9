package acpserver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// cards shows a session's tool calls.
type cards struct {
	out          *outbox
	terminals    *terminals
	state        *stateTracker
	elicitations *urlElicitations

	all    view.Cards
	unsent []*view.Card // the open cards that changed in the replay
	// drafts are the cards of calls that the model is still writing.
	drafts []session.ToolCall
	// postponed are the calls that get their cards when their turn comes, so that a request about an
	// earlier one stands at the end of the thread.
	postponed map[string]bool
	// last is the card at the end of the thread. It is empty if a message follows that.
	last string
	// unprompted is set while belay works, and no prompt of this editor's is open.
	unprompted bool
}

// add shows a call that has just been made.
func (c *cards) add(call session.ToolCall, replaying bool) {
	waits := func(card *view.Card) bool { return card.ID != call.ID && card.State == "" && !card.Private }
	switch {
	case slices.ContainsFunc(c.drafts, hasID(call.ID)):
		c.drafts = slices.DeleteFunc(c.drafts, hasID(call.ID))
		u := c.newCard(call)
		u.Kind = "tool_call_update"
		c.out.send(u)
	case c.out.can.answersByKey && !replaying && !call.Private && slices.ContainsFunc(c.all.Open(), waits):
		c.postponed[call.ID] = true
	default:
		c.announce(call)
	}
}

func hasID(id string) func(session.ToolCall) bool {
	return func(call session.ToolCall) bool { return call.ID == id }
}

func (c *cards) newCard(call session.ToolCall) callUpdate {
	u := newCallUpdate(call)
	if c.out.can.drawsAsTerminal(call) {
		u.showAsTerminal(call)
		c.terminals.start(&u, call)
	}
	return u
}

func (c *cards) announce(call session.ToolCall) {
	delete(c.postponed, call.ID)
	c.last = call.ID
	c.out.send(c.out.encode.newCall(c.newCard(call)))
}

// reveal gives a postponed call its card.
func (c *cards) reveal(card *view.Card) {
	if card != nil && c.postponed[card.ID] {
		c.announce(card.ToolCall)
	}
}

// showDrafts shows the calls that the model is writing, and ends those that it has given up.
func (c *cards) showDrafts(drafts []session.ToolCall) {
	for _, old := range c.drafts {
		if !slices.ContainsFunc(drafts, hasID(old.ID)) {
			c.update(&view.Card{ToolCall: old, Progress: session.Progress{State: session.Cancelled}})
		}
	}
	for _, draft := range drafts {
		switch i := slices.IndexFunc(c.drafts, hasID(draft.ID)); {
		case i < 0:
			c.announce(draft)
		case c.drafts[i].Title != draft.Title:
			c.out.send(callUpdate{Kind: "tool_call_update", ID: draft.ID, Title: c.newCard(draft).Title})
		}
	}
	c.drafts = slices.Clone(drafts)
}

// resend sends an open call's card again, where the editor may show it differently by now.
func (c *cards) resend(card *view.Card) {
	if card != nil && !c.postponed[card.ID] {
		c.terminals.forget(card.ID)
		c.update(card)
	}
}

// setUnprompted says whether work goes on outside a prompt's turn.
func (c *cards) setUnprompted(unprompted bool) {
	if c.unprompted == unprompted {
		return
	}
	c.unprompted = unprompted
	c.updateTerminals()
}

// updateTerminals has each open command say whether it runs or has yet to.
func (c *cards) updateTerminals() {
	for _, card := range c.all.Open() {
		if c.out.can.drawsAsTerminal(card.ToolCall) && !c.postponed[card.ID] {
			c.update(card)
		}
	}
}

// replay sends a card only once it has ended, which skips the states between its first and its last.
func (c *cards) replay(card *view.Card) {
	c.unsent = slices.DeleteFunc(c.unsent, func(other *view.Card) bool { return other == card })
	if card.State.Ended() {
		c.update(card)
	} else {
		c.unsent = append(c.unsent, card)
	}
}

func (c *cards) finishReplay() {
	for _, card := range c.unsent {
		c.update(card)
	}
	c.unsent = nil
}

// update sends title, status and content every time, since editors replace them.
func (c *cards) update(card *view.Card) {
	c.reveal(card)
	if card.State == session.Working || card.State.Ended() {
		c.elicitations.complete(card.ID)
	}
	if !card.State.Ended() && c.state.showsButtons(card.ID) {
		return // a new status would take the buttons away
	}
	if c.out.can.drawsAsTerminal(card.ToolCall) {
		c.terminals.update(card, c.unprompted)
		return
	}
	u := callUpdate{ID: card.ID, Title: title(card.ToolCall, card.Headline()), Status: status(card.State), Content: []callContent{}}
	if c.out.can.cutsTitles {
		u.Title = "`" + strings.ReplaceAll(card.Headline(), "`", "'") + "`"
	}
	u.addDiffs(card.Diffs, c.out.encode)
	switch {
	case c.out.can.terminals && card.Activity == session.Executing && card.HasRun():
		c.terminals.start(&u, card.ToolCall)
		u.Content = append(u.Content, callContent{Type: "terminal", Terminal: card.ID})
		if card.State.Ended() {
			c.terminals.end(&u, card)
		}
	case card.Diffs == nil || card.State != session.Completed: // else the diff says it all
		u.Content = append(u.Content, outputContent(card)...)
	}
	c.out.send(c.out.encode.changedCall(u, card))
}

// outputContent is what a call has reported so far, and its result.
func outputContent(card *view.Card) []callContent {
	var content []callContent
	if progress := strings.TrimSpace(cmp.Or(card.Output, card.Message)); progress != "" {
		content = append(content, textContent(progress))
	}
	for _, p := range card.Result {
		if p.Type == session.TextPart || p.Type == session.ResourcePart && p.Data == nil {
			content = append(content, textContent(p.Text))
			continue
		}
		p.Name, p.MIME = view.Line(p.Name), view.Line(p.MIME)
		p.URI = strings.Join(strings.Fields(view.Clean(p.URI)), "%20")
		content = append(content, callContent{Type: "content", Content: block.Of(p)})
	}
	return content
}
