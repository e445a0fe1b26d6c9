package fold

import (
	"slices"

	"github.com/belay/belay/session"
)

// The rules of a [session.Repair] that change the messages so far, for every
// model. All other rules are about how one model is asked.
const (
	DropThoughts = "drop-thoughts"
	DropImages   = "drop-images"
)

// Repaired returns the messages as a repair leaves them, and changes none in place.
func Repaired(messages []Message, r session.Repair) []Message {
	switch r.Rule {
	case DropThoughts:
		messages = slices.Clone(messages)
		for i, m := range messages {
			messages[i] = m.withoutThoughts()
		}
	case DropImages:
		n := -1
		return MapImages(messages, func(image session.Part) session.Part {
			n++
			if slices.Contains(r.Images, n) {
				return session.Plain("(an image is left out, since the provider refused a request with it)")[0]
			}
			return image
		})
	}
	return messages
}

// MapImages returns a copy of the messages in which each part that has bytes, in
// order, is replaced by what change makes of it.
func MapImages(messages []Message, change func(session.Part) session.Part) []Message {
	each := func(parts []session.Part) []session.Part {
		if !slices.ContainsFunc(parts, hasData) {
			return parts
		}
		parts = slices.Clone(parts)
		for i, p := range parts {
			if hasData(p) {
				parts[i] = change(p)
			}
		}
		return parts
	}
	messages = slices.Clone(messages)
	for i, m := range messages {
		messages[i].User, messages[i].Results = each(m.User), slices.Clone(m.Results)
		for j, r := range m.Results {
			messages[i].Results[j].Content = each(r.Content)
		}
	}
	return messages
}

func hasData(p session.Part) bool { return len(p.Data) > 0 }

func (h *History) repair(r session.Repair) { h.replaceMessages(Repaired(h.messages, r)) }
