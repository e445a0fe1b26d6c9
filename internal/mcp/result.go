package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func parseResult(reply json.RawMessage) (tool.Result, error) {
	var r struct {
		Content    []block.Block   `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}
	if err := json.Unmarshal(reply, &r); err != nil {
		return tool.Result{}, fmt.Errorf("the server's result cannot be read (%w): %s", err, reply)
	}
	result := tool.Result{IsError: r.IsError}
	for _, b := range r.Content {
		result.Content = append(result.Content, partOf(b))
	}
	// Servers are told to repeat their structured content as text; not all do.
	structured := compact(r.Structured)
	repeated := slices.ContainsFunc(result.Content, func(p session.Part) bool { return compact([]byte(p.Text)) == structured })
	if structured != "" && structured != "null" && !repeated {
		result.Content = append(result.Content, session.Plain(structured)...)
	}
	return result, nil
}

func partOf(b block.Block) session.Part {
	part, err := b.Part()
	if err != nil {
		return session.Part{Type: session.TextPart, Text: fmt.Sprintf("[left out: %v]", err)}
	}
	return part
}

// compact returns JSON without its white space, and nothing for other text.
func compact(data []byte) string {
	var b bytes.Buffer
	if json.Compact(&b, data) != nil {
		return ""
	}
	return b.String()
}
