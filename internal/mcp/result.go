package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A block is MCP's content block, of any type, or a resource's contents.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     string `json:"data"`
	Blob     string `json:"blob"`
	MIME     string `json:"mimeType"`
	URI      string `json:"uri"`
	Name     string `json:"name"`
	Resource *block `json:"resource"`
}

func parseResult(reply json.RawMessage) (tool.Result, error) {
	var r struct {
		Content    []block         `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}
	if err := json.Unmarshal(reply, &r); err != nil {
		return tool.Result{}, fmt.Errorf("the server's result cannot be read (%w): %s", err, reply)
	}
	result := tool.Result{IsError: r.IsError}
	for _, b := range r.Content {
		result.Content = append(result.Content, b.part())
	}
	// Servers are told to repeat their structured content as text; not all do.
	structured := compact(r.Structured)
	repeated := slices.ContainsFunc(r.Content, func(b block) bool { return compact([]byte(b.Text)) == structured })
	if structured != "" && structured != "null" && !repeated {
		result.Content = append(result.Content, session.Plain(structured)...)
	}
	return result, nil
}

// compact returns JSON without its white space, and nothing for other text.
func compact(data []byte) string {
	var b bytes.Buffer
	if json.Compact(&b, data) != nil {
		return ""
	}
	return b.String()
}

func (b block) part() session.Part {
	if b.Resource != nil {
		inner := *b.Resource
		inner.Type, inner.Resource = "resource", nil
		return inner.part()
	}
	data, err := base64.StdEncoding.DecodeString(cmp.Or(b.Data, b.Blob))
	if err != nil {
		return session.Part{Type: session.TextPart, Text: fmt.Sprintf("[%s left out: its data is not base64]", b.Type)}
	}
	switch b.Type {
	case "text":
		return session.Part{Type: session.TextPart, Text: b.Text}
	case "image":
		return session.Part{Type: session.ImagePart, Data: data, MIME: b.MIME}
	case "audio":
		return session.Part{Type: session.AudioPart, Data: data, MIME: b.MIME}
	case "resource_link":
		return session.Part{Type: session.LinkPart, URI: b.URI, Name: b.Name, MIME: b.MIME}
	case "resource":
		return session.Part{Type: session.ResourcePart, URI: b.URI, Text: b.Text, Data: data, MIME: b.MIME}
	}
	return session.Part{Type: session.TextPart, Text: fmt.Sprintf("[content of the unknown type %q left out]", b.Type)}
}
