package fold

import (
	"cmp"
	"slices"

	"github.com/belay/belay/session"
)

// A UserText is one of the user's messages, which a summary repeats word for word if it can.
type UserText struct {
	Text string
	// InOpenTurn is set until its turn has ended.
	InOpenTurn bool
	// Message is the index of the message that holds it, or of the summary that has replaced that.
	// It is -1 until the next step.
	Message int
}

// MaxRepeatedTokens bounds the user's messages that a summary repeats.
const MaxRepeatedTokens = 10_000

func (h *History) addPrompt(p session.Prompt) {
	text := session.TextOf(p.Content)
	same := slices.IndexFunc(h.prompts, func(old UserText) bool { return old.Text == text })
	if p.Resent {
		p.Content = session.Plain(resent)
	}
	if p.Resent && same >= 0 { // its words stand where they stood
		h.prompts[same].InOpenTurn = true
	} else {
		h.prompts = slices.DeleteFunc(h.prompts, func(old UserText) bool { return old.Text == text }) // "go on" need not stand twice
		h.prompts = append(h.prompts, UserText{Text: text, InOpenTurn: true, Message: -1})
	}
	h.pending = append(h.pending, expandMentions(p.Content)...)
}

// placePrompts notes that the next message holds the prompts that have waited.
func (h *History) placePrompts() {
	for i, p := range h.prompts {
		if p.Message < 0 {
			h.prompts[i].Message = len(h.messages)
		}
	}
}

func (h *History) endTurn() {
	for i := range h.prompts {
		h.prompts[i].InOpenTurn = false
	}
}

// PromptsBefore returns the user's messages that a summary of the first cut messages would replace, in
// their order. It chooses the shortest ones that fit in room tokens, and those of the open turn whatever their size.
func (h *History) PromptsBefore(cut int, room int64) []UserText {
	older := slices.DeleteFunc(slices.Clone(h.prompts), func(p UserText) bool { return !p.isBefore(cut) || p.Text == "" })
	bySize := slices.Clone(older)
	slices.Reverse(bySize) // of two that are as long, the newer one comes first
	slices.SortStableFunc(bySize, func(a, b UserText) int { return cmp.Compare(len(a.Text), len(b.Text)) })
	fits := map[string]bool{}
	for _, p := range bySize {
		room -= framing + Tokens(p.Text)
		fits[p.Text] = room >= 0
	}
	return slices.DeleteFunc(older, func(p UserText) bool { return !fits[p.Text] && !p.InOpenTurn })
}

func (p UserText) isBefore(cut int) bool { return 0 <= p.Message && p.Message < cut }

// compactPrompts follows a summary of the first cut messages, and forgets the prompts that no later one could repeat.
func (h *History) compactPrompts(cut int) {
	kept := h.PromptsBefore(cut, MaxRepeatedTokens)
	for i := range kept {
		kept[i].Message = 0
	}
	for _, p := range h.prompts {
		if p.isBefore(cut) {
			continue
		}
		if p.Message >= 0 {
			p.Message += 1 - cut
		}
		kept = append(kept, p)
	}
	h.prompts = kept
}
