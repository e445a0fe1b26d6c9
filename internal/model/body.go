package model

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// An object is a piece of a request's JSON, for what fantasy has no way to send.
type object map[string]json.RawMessage

func (o object) set(key string, value any) {
	o[key] = encode(value)
}

// encode escapes no more than the SDKs do, so that their output keeps the same bytes.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encodeTo(&out, value)
	return bytes.TrimSpace(out.Bytes())
}

// encodeTo ends the value with a newline.
func encodeTo(out *bytes.Buffer, value any) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // belay's own values cannot fail
}

// list returns a member that is a list of objects.
func (o object) list(key string) (items []object) {
	_ = json.Unmarshal(o[key], &items) // else there are none
	return items
}

func (o object) is(key, text string) bool { return string(o[key]) == `"`+text+`"` }

// eachReply calls change with each assistant message in a chat request, and its blocks. A message that
// change leaves alone keeps its bytes, so it matches the previous request.
func eachReply(body object, messages []fold.Message, change func(wire object, blocks []fold.Block)) {
	var all []json.RawMessage
	_ = json.Unmarshal(body["messages"], &all) // the SDK wrote it
	replies := slices.DeleteFunc(slices.Clone(messages), func(m fold.Message) bool { return m.Assistant == nil })
	for i, message := range body.list("messages") {
		if !message.is("role", "assistant") || len(replies) == 0 {
			continue
		}
		before := maps.Clone(message)
		change(message, replies[0].Assistant)
		replies = replies[1:]
		if !reflect.DeepEqual(before, message) {
			all[i] = encode(message)
		}
	}
	body.set("messages", all)
}

// sealed returns the thoughts among blocks whose [session.Seal] is of this kind.
func sealed(blocks []fold.Block, kind string) (thoughts []*session.Reasoning) {
	for _, b := range blocks {
		if b.Reasoning != nil && b.Reasoning.Seal.Provider == kind {
			thoughts = append(thoughts, b.Reasoning)
		}
	}
	return thoughts
}
