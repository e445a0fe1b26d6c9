package fold

import (
	"unicode/utf8"

	"github.com/belay/belay/session"
)

// imageTokens is about what providers charge for a screenshot.
const imageTokens = 1600

// framing is about what the marks around a message, a call or a result take.
const framing = 8

// Tokens estimates a text's size: four ASCII characters to a token, and one
// for any other. What providers report then corrects it.
func Tokens(text string) int64 {
	wide := 0
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf && utf8.RuneStart(text[i]) {
			wide++
		}
	}
	return int64((max(len(text)-3*wide, 0)+3)/4 + wide)
}

// Tokens estimates the message's size.
func (m Message) Tokens() int64 {
	size := framing + partTokens(m.User)
	for _, b := range m.Assistant {
		size += Tokens(b.Text)
		switch {
		case b.Call != nil:
			size += framing + Tokens(b.Call.Name) + Tokens(b.Call.Input)
		case b.Reasoning != nil && b.Reasoning.Seal != nil:
			size += Tokens(b.Reasoning.Text)
		}
	}
	for _, r := range m.Results {
		size += framing + partTokens(r.Content)
	}
	return size
}

func partTokens(parts []session.Part) (size int64) {
	for _, p := range parts {
		size += Tokens(p.Text) + Tokens(p.URI)
		if p.Type == session.ImagePart {
			size += imageTokens
		}
	}
	return size
}

// Tokens estimates a request with these messages. overhead is the caller's
// estimate of the rest, and the provider's last count stands if it says more.
func (h *History) Tokens(overhead int64) int64 { return h.size + max(overhead, h.uncounted) }

func (h *History) add(m Message) {
	h.messages, h.size = append(h.messages, m), h.size+m.Tokens()
}

func (h *History) replaceMessages(messages []Message) {
	h.messages, h.size = nil, 0
	for _, m := range messages {
		h.add(m)
	}
}

func (h *History) compact(e session.CompactionEnded) {
	if e.Error != "" {
		return
	}
	cut := min(max(e.Replaced, 0), len(h.messages))
	kept := h.messages[cut:]
	h.compactPrompts(cut)
	h.cleared, h.saved = max(h.cleared+1-cut, 0), 1+len(kept)
	h.messages, h.size, h.uncounted = nil, 0, 0
	h.add(Message{User: append(h.facts.missingFrom(kept), session.Plain(summarized(e.Summary))...)})
	for _, m := range kept {
		h.add(m)
	}
}

// CompactionPoint returns how many messages to summarize so that about keep tokens stay. It never separates a
// call from its result. The newest exchange stays even if it is larger, up to most tokens. A prompt
// that has no answer yet always stays.
func CompactionPoint(messages []Message, keep, most int64) int {
	cut, size := len(messages), int64(0)
	for i := len(messages) - 1; i >= 0; i-- {
		size += messages[i].Tokens()
		if messages[i].Results != nil {
			continue
		}
		newest := cut == len(messages)
		if size > keep && (!newest || size > most && messages[i].User == nil) {
			break
		}
		cut = i
	}
	return cut
}
