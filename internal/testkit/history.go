package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type chatRequest struct {
	Model    string
	Tools    []verbatim[struct{ Function Call }]
	Messages []verbatim[chatMessage]
}

type chatMessage struct {
	Role       string
	Content    json.RawMessage
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function Call
	} `json:"tool_calls"`
}

// A verbatim is a value with the bytes that it came as, which are what a prompt cache compares.
type verbatim[T any] struct {
	value T
	raw   []byte
}

func (v *verbatim[T]) UnmarshalJSON(data []byte) error {
	v.raw = bytes.Clone(data)
	return json.Unmarshal(data, &v.value)
}

func sameBytes[T any](a, b verbatim[T]) bool { return bytes.Equal(a.raw, b.raw) }

func (r chatRequest) extends(earlier chatRequest) bool {
	n := len(earlier.Messages)
	return r.Model == earlier.Model && slices.EqualFunc(r.Tools, earlier.Tools, sameBytes) &&
		len(r.Messages) >= n && slices.EqualFunc(r.Messages[:n], earlier.Messages, sameBytes)
}

// opens reports whether the model has yet to speak in this conversation.
func (r chatRequest) opens() bool {
	return !slices.ContainsFunc(r.Messages, func(m verbatim[chatMessage]) bool { return m.value.Role == "assistant" })
}

// checkCalls demands one result for each call, before anything else is said.
func (r chatRequest) checkCalls() error {
	var open []string
	for _, v := range r.Messages {
		m := v.value
		switch i := slices.Index(open, m.ToolCallID); {
		case m.Role == "tool" && i < 0:
			return fmt.Errorf("the result for %q answers no open call", m.ToolCallID)
		case m.Role == "tool":
			open = slices.Delete(open, i, i+1)
		case len(open) > 0:
			return fmt.Errorf("a message from the %s comes before the results of %q", m.Role, open)
		}
		for _, call := range m.ToolCalls {
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no result", open)
	}
	return nil
}

func (r chatRequest) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "model: %s\ntools:", r.Model)
	for _, tool := range r.Tools {
		out.WriteString(" " + tool.value.Function.Name)
	}
	for _, m := range r.Messages {
		text := m.value.text()
		if m.value.Role == "user" {
			for _, fact := range factPattern.FindAllStringSubmatch(text, -1) {
				fmt.Fprintf(&out, "\ncontext %s: %s", fact[1], oneLine(fact[2]))
			}
			text = factPattern.ReplaceAllString(text, "")
		}
		fmt.Fprintf(&out, "\n%s: %s", m.value.Role, oneLine(text))
	}
	return out.String() + "\n"
}

var factPattern = regexp.MustCompile(`(?s)<context topic="([^"]*)">(.*?)</context>`)

func (m chatMessage) text() string {
	var text string
	var parts []struct {
		Type, Text string
		ImageURL   struct{ URL string } `json:"image_url"`
	}
	if json.Unmarshal(m.Content, &text) != nil && json.Unmarshal(m.Content, &parts) == nil {
		for _, p := range parts {
			if p.Type == "text" {
				text += " " + p.Text
			} else {
				text += fmt.Sprintf(" <%s %s>", p.Type, p.ImageURL.URL)
			}
		}
	}
	for _, call := range m.ToolCalls {
		text += fmt.Sprintf(" <call %s %s>", call.Function.Name, call.Function.Arguments)
	}
	return text
}
