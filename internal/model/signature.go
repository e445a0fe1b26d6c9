package model

import (
	"encoding/json"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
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

// sealCalls emits the signatures that have not been emitted yet.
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

// anyCall stands for the signature of a call that Gemini did not make.
const anyCall = "skip_thought_signature_validator"

// wantsSignedCalls reports whether the model is a Gemini that refuses an unsigned call.
func (m *Model) wantsSignedCalls() bool {
	return (m.provider.Type == config.Google || strings.HasPrefix(strings.TrimPrefix(m.id, "models/"), "gemini-")) && !strings.Contains(m.id, "gemini-2")
}

// signCalls puts a reply's signatures on the calls of its message.
func (m *Model) signCalls(wire object, blocks []fold.Block) {
	var signatures []string
	if m.wantsSignedCalls() {
		signatures = []string{anyCall}
	}
	for _, thought := range sealed(blocks, signedCalls) {
		_ = json.Unmarshal([]byte(thought.Seal.Encrypted), &signatures) // sealCalls wrote it
	}
	calls := wire.list("tool_calls")
	for i, signature := range signatures {
		if signature != "" && i < len(calls) {
			var extra callExtra
			extra.Google.Signature = signature
			calls[i].set("extra_content", extra)
			wire.set("tool_calls", calls)
		}
	}
}
