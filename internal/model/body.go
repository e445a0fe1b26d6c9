package model

import (
	"encoding/json"
	"slices"

	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

// An object is a piece of a request's JSON, for what fantasy has no way to send.
type object map[string]json.RawMessage

func (o object) set(key string, value any) {
	o[key], _ = json.Marshal(value) // belay's own values cannot fail
}

// list returns a member that is a list of objects.
func (o object) list(key string) (items []object) {
	_ = json.Unmarshal(o[key], &items) // else there are none
	return items
}

func (o object) is(key, text string) bool { return string(o[key]) == `"`+text+`"` }

// eachReply calls change with each of the model's messages in a chat request, and its blocks.
func eachReply(body object, messages []fold.Message, change func(wire object, blocks []fold.Block)) {
	wire := body.list("messages")
	replies := slices.DeleteFunc(slices.Clone(messages), func(m fold.Message) bool { return m.Assistant == nil })
	for _, message := range wire {
		if message.is("role", "assistant") && len(replies) > 0 {
			change(message, replies[0].Assistant)
			replies = replies[1:]
		}
	}
	body.set("messages", wire)
}

// sealed returns the thoughts among blocks whose seal is of this kind.
func sealed(blocks []fold.Block, kind string) (thoughts []*session.Reasoning) {
	for _, b := range blocks {
		if b.Reasoning != nil && b.Reasoning.Seal.Provider == kind {
			thoughts = append(thoughts, b.Reasoning)
		}
	}
	return thoughts
}
