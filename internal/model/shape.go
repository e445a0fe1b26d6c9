package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// shape is the one place that adapts the history to a provider. Each message that it returns is sent, and
// holds only what is to be sent. No message depends on later ones, so a request extends the one before.
func (m *Model) shape(req Request) []fold.Message {
	var (
		out   []fold.Message
		ids   = map[string]string{} // of each call, on the wire
		calls int
	)
	add := func(message fold.Message) {
		if len(out) > 0 {
			out = append(out, between(req, out[len(out)-1], message)...)
		}
		out = append(out, message)
	}
	for _, message := range fold.MapImages(req.Messages, m.images.fit) {
		switch {
		case len(message.User) > 0:
			add(message)
		case len(message.Results) > 0:
			results, images := splitResults(message.Results, ids)
			add(fold.Message{Results: results})
			if images != nil { // after all the results, since nothing may separate a result from its call
				add(fold.Message{User: images})
			}
		default:
			reply := m.shapeReply(req, message)
			for i, b := range reply {
				if b.Call != nil {
					call := *b.Call
					call.ID = m.callID(req, message, call, calls)
					ids[b.Call.ID], reply[i].Call = call.ID, &call
					calls++
				}
			}
			if slices.ContainsFunc(reply, func(b fold.Block) bool { return b.Reasoning == nil }) {
				add(fold.Message{Assistant: reply})
			}
		}
	}
	return out
}

// between returns the message that a provider wants between two others, if any.
// Joining the two would change one that the provider has cached.
func between(req Request, before, next fold.Message) []fold.Message {
	if next.User == nil {
		return nil
	}
	afterResults := before.Results != nil && (req.has(replyAfterResults) || req.has(alternateRoles))
	if afterResults || before.User != nil && req.has(alternateRoles) {
		return []fold.Message{{Assistant: []fold.Block{{Text: "(no reply)"}}}}
	}
	return nil
}

// shapeReply keeps a thought only for the model that sealed it.
func (m *Model) shapeReply(req Request, message fold.Message) []fold.Block {
	own := message.Model == m.Ref()
	reply := slices.DeleteFunc(slices.Clone(message.Assistant), func(b fold.Block) bool {
		if b.Reasoning != nil {
			return !own || b.Reasoning.Seal == nil || req.has(noThoughts)
		}
		return b.Call == nil && strings.TrimSpace(b.Text) == ""
	})
	if !m.sameProvider(message) {
		for i := range reply {
			reply[i].Phase = ""
		}
	}
	return reply
}

func (m *Model) sameProvider(message fold.Message) bool {
	return strings.HasPrefix(message.Model, m.provider.name+"/")
}

// callID returns a call's ID on the wire. The provider that made the call gets its own ID back. Any other
// gets belay's, which all accept. n counts the calls before this one.
func (m *Model) callID(req Request, message fold.Message, call fold.Call, n int) string {
	switch {
	case req.has(plainIDs):
	case call.ModelID != "" && m.sameProvider(message):
		return call.ModelID
	case strings.Contains(strings.ToLower(m.id), "kimi"):
		// Kimi reads a call's tool from its ID. The offset avoids the numbers that Kimi itself uses.
		return fmt.Sprintf("functions.%s:%d", call.Name, 100_000+n)
	}
	return call.ID
}

// splitResults gives each result its call's ID on the wire, and takes the images out.
func splitResults(all []fold.Result, ids map[string]string) (results []fold.Result, images []session.Part) {
	for _, r := range all {
		r.ID = cmp.Or(ids[r.ID], r.ID)
		var lines []string
		for _, p := range r.Content {
			if isImage(p) {
				lines = append(lines, "(an image follows the results)")
				images = append(images, session.Plain("Image from the tool call " + r.ID + ":")[0], p)
			} else {
				lines = append(lines, describe(p))
			}
		}
		text := strings.Join(lines, "\n")
		if strings.TrimSpace(text) == "" {
			text = "(no output)"
		}
		r.Content = session.Plain(text)
		results = append(results, r)
	}
	return results, images
}
