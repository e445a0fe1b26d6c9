package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// gatewayDialect is for OpenRouter and Vercel: the chat dialect, with thoughts in reasoning_details, which
// must be sent back unchanged.
func gatewayDialect() dialect {
	d := chatDialect
	d.options = nil
	d.amend = func(m *Model, req Request) func(object) {
		return func(body object) { amendForGateway(m, req, body) }
	}
	d.decoder = func() decoder { return (&chatStream{gateway: true}).decode }
	return d
}

type reasoningDetail struct {
	Type      string `json:"type"`
	Index     int    `json:"index"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// details joins the pieces of a reply's reasoning_details.
type details struct {
	whole         []reasoningDetail
	text, summary []byte // of the last one
}

func (d *details) add(piece reasoningDetail) {
	if n := len(d.whole); n == 0 || piece.Data != "" || d.whole[n-1].Type != piece.Type || d.whole[n-1].Index != piece.Index {
		d.close()
		d.whole = append(d.whole, piece)
	}
	last := &d.whole[len(d.whole)-1]
	last.ID, last.Format, last.Signature = cmp.Or(last.ID, piece.ID), cmp.Or(last.Format, piece.Format), cmp.Or(piece.Signature, last.Signature)
	d.text, d.summary = append(d.text, piece.Text...), append(d.summary, piece.Summary...)
}

func (d *details) close() {
	if n := len(d.whole); n > 0 {
		d.whole[n-1].Text, d.whole[n-1].Summary = string(d.text), string(d.summary)
	}
	d.text, d.summary = nil, nil
}

func (d *details) seal(a *answer) {
	d.close()
	if d.whole != nil {
		data, _ := json.Marshal(d.whole) // strings cannot fail
		a.sealForModel(session.Seal{Encrypted: string(data)})
		d.whole = nil
	}
}

func amendForGateway(m *Model, req Request, body object) {
	if effort := m.effort(req); effort != "" {
		body.set("reasoning", map[string]string{"effort": effort})
	}
	eachReply(body, req.Messages, func(wire object, blocks []fold.Block) {
		if thoughts := sealed(blocks, m.provider.Type); thoughts != nil {
			wire["reasoning_details"] = json.RawMessage(thoughts[0].Seal.Encrypted)
		}
		if req.has(fillReasoning) {
			wire.set("reasoning_content", "(none)")
		}
	})
	if !strings.HasPrefix(m.id, "anthropic/") || len(req.Tools) == 0 { // other models cache without marks
		return
	}
	messages := body.list("messages")
	markForCache(m.provider.Type, messages[0])
	for _, i := range cacheMarks(req, messages, func(o object) bool { return o.is("role", "assistant") }) {
		markForCache(m.provider.Type, messages[i])
	}
	body.set("messages", messages)
}

// markForCache marks a message's last part. Vercel takes the mark on the message
// itself where that is plain text.
func markForCache(gateway string, message object) {
	mark, parts := json.RawMessage(`{"type":"ephemeral"}`), message.list("content")
	if len(parts) == 0 && gateway == config.Vercel {
		message["cache_control"] = mark
		return
	}
	if len(parts) == 0 {
		parts = []object{{"type": json.RawMessage(`"text"`), "text": message["content"]}}
	}
	parts[len(parts)-1]["cache_control"] = mark
	message.set("content", parts)
}
