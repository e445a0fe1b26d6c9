package model

import (
	"encoding/json"
	"slices"

	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/session"
)

// In the chat dialect Gemini signs its tool calls, and refuses a history in
// which they come back unsigned.

// signedCalls is the Provider of a seal that lists a signature, maybe empty, for
// each call of its reply.
const signedCalls = "google-chat"

type callExtra struct {
	Google struct {
		Signature string `json:"thought_signature"`
	} `json:"google"`
}

// sealCalls emits the signatures that have not been yet.
func (a *answer) sealCalls() {
	if a.last(func(c *call) bool { return c.signature != "" }) == nil {
		return
	}
	signatures := make([]string, len(a.calls))
	for i, c := range a.calls {
		signatures[i], c.signature = c.signature, ""
	}
	data, _ := json.Marshal(signatures) // strings cannot fail
	a.seal(session.Seal{Provider: signedCalls, ID: a.model.Ref(), Encrypted: string(data)})
}

// signatures returns this model's own, for each reply that has calls. It
// returns nil if there is none at all.
func (m *Model) signatures(messages []fold.Message) (replies [][]string) {
	found := false
	for _, message := range messages {
		if !slices.ContainsFunc(message.Assistant, func(b fold.Block) bool { return b.Call != nil }) {
			continue
		}
		var own []string
		for _, b := range message.Assistant {
			if r := b.Reasoning; r != nil && r.Seal != nil && r.Seal.Provider == signedCalls && r.Seal.ID == m.Ref() {
				_ = json.Unmarshal([]byte(r.Seal.Encrypted), &own) // sealCalls wrote it
			}
		}
		replies, found = append(replies, own), found || own != nil
	}
	if !found {
		return nil
	}
	return replies
}

// signCalls puts what [Model.signatures] returned on the calls in body.
func signCalls(body object, replies [][]string) {
	messages := body.list("messages")
	for _, message := range messages {
		calls := message.list("tool_calls")
		if len(calls) == 0 || len(replies) == 0 {
			continue
		}
		for i, signature := range replies[0] {
			if signature != "" && i < len(calls) {
				var extra callExtra
				extra.Google.Signature = signature
				calls[i].set("extra_content", extra)
			}
		}
		message.set("tool_calls", calls)
		replies = replies[1:]
	}
	body.set("messages", messages)
}
