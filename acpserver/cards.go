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
}

func (c *cards) announce(call session.ToolCall) {
	u := newCallUpdate(call)
	if c.out.can.showsAsTerminal(call) {
		c.terminals.start(&u, call)
	}
	c.out.send(c.out.encode.newCall(u))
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
	if card.State == session.Working || card.State.Ended() {
		c.elicitations.complete(card.ID)
	}
	if !card.State.Ended() && c.state.showsButtons(card.ID) {
		return // a new status would take the buttons away
	}
	if c.out.can.showsAsTerminal(card.ToolCall) {
		c.terminals.update(card)
		return
	}
	u := callUpdate{ID: card.ID, Title: title(card.ToolCall, card.Headline()), Status: status(card.State), Content: []callContent{}}
	if c.out.can.cutsTitles {
		u.Title = "`" + strings.ReplaceAll(card.Headline(), "`", "'") + "`"
	}
	u.addDiffs(card.Diffs, c.out.encode)
	if card.Diffs == nil || card.State != session.Completed { // else the diff says it all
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
