package journal

import (
	"slices"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

// The model's messages are a fold of the log, so secrets are masked here, as events enter it.
// A secret that belay learns later then changes no message that was already sent.

// masked returns the events without secrets in what the model reads of them.
// It drops a fact that is then no news.
func (tx *Tx) masked(events []session.Event) []session.Event {
	kept := make([]session.Event, 0, len(events))
	for _, event := range events {
		switch e := event.(type) {
		case session.Prompt:
			event = tx.MaskPrompt(e)
		case session.Command:
			e.Text = redact.MaskKnown(e.Text)
			event = e
		case session.ToolCall:
			if e.IsUsersOwn() { // the model reads the user's arguments; the call runs with the real ones
				e.Input, e.Converted, e.Title = tx.maskJSON(e.Input), tx.maskJSON(e.Converted), tx.mask(e.Title)
			}
			event = e
		case session.ToolResult:
			e.Content, e.Rest = maskParts(e.Content, func(p session.Part) string { return tx.mask(p.Text) }), tx.mask(e.Rest)
			event = e
		case session.TaskOutput:
			e.Text = tx.mask(e.Text)
			event = e
		case session.Question:
			e.Message = tx.mask(e.Message)
			event = e
		case session.Remark:
			e.Text = tx.mask(e.Text)
			event = e
		case session.Instructions:
			e.Text = tx.mask(e.Text)
			event = e
		case session.Fact:
			text := tx.mask(e.Text)
			if text != e.Text && text == tx.History.Fact(e.Topic) {
				continue
			}
			e.Text = text
			event = e
		}
		kept = append(kept, event)
	}
	return kept
}

// MaskPrompt returns a prompt as the log would hold it.
func (tx *Tx) MaskPrompt(p session.Prompt) session.Prompt {
	p.Content = maskParts(p.Content, func(part session.Part) string {
		if part.Type == session.TextPart && p.Typed == "" {
			return tx.noteMasks(redact.MaskKnown(part.Text))
		}
		return tx.mask(part.Text)
	})
	return p
}

// MaskParts returns content with its secrets masked.
func MaskParts(parts []session.Part) []session.Part {
	return maskParts(parts, func(p session.Part) string { return redact.Mask(p.Text) })
}

func maskParts(parts []session.Part, maskText func(session.Part) string) []session.Part {
	parts = slices.Clone(parts)
	for i, p := range parts {
		parts[i].Text, parts[i].URI, parts[i].Name = maskText(p), redact.Mask(p.URI), redact.Mask(p.Name)
	}
	return parts
}

func (tx *Tx) mask(text string) string { return tx.noteMasks(redact.Mask(text)) }

func (tx *Tx) maskJSON(text string) string {
	return tx.noteMasks(string(redact.MaskJSON([]byte(text))))
}

func (tx *Tx) noteMasks(text string) string {
	tx.hasMasks = tx.hasMasks || redact.HasMask(text)
	return text
}

// HasMasks reports whether an event has brought the model a mask since the journal was opened.
func (tx *Tx) HasMasks() bool { return tx.hasMasks }
