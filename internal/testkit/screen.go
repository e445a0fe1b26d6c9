package testkit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A screen folds a session's updates as an editor does: chunks join, and each
// field of a tool call replaces the one before.
type screen struct {
	entries []*entry
	updates int
	meter   string
	titles  []string // every one that a tool call has had
}

type entry struct {
	kind, text          string
	call, status, title string // of a tool call
}

type update struct {
	SessionUpdate, ToolCallID, Status, Title string
	Content                                  json.RawMessage
	Entries                                  []struct{ Content, Status string } // of a plan
	Used, Size                               int64
	Cost                                     struct{ Amount float64 }
}

// A block is ACP content, or a tool call's wrapping of it.
type block struct {
	Type, Text       string
	Content          *block
	OldText, NewText string // of a diff
}

func (b block) String() string {
	switch {
	case b.Content != nil:
		return b.Content.String()
	case b.Type == "diff":
		return fmt.Sprintf("<diff %q %q>", b.OldText, b.NewText)
	case b.Type == "text":
		return b.Text
	}
	return "<" + b.Type + ">"
}

var chunkKinds = map[string]string{
	"user_message_chunk":  "user",
	"agent_message_chunk": "agent",
	"agent_thought_chunk": "thought",
}

func (s *screen) apply(u update) error {
	s.updates++
	if u.ToolCallID != "" {
		return s.applyCall(u)
	}
	if u.SessionUpdate == "usage_update" {
		s.meter = fmt.Sprintf("meter: %d of %d, $%.2f\n", u.Used, u.Size, u.Cost.Amount)
	}
	if u.SessionUpdate == "plan" {
		s.entries = append(s.entries, &entry{kind: "plan", text: fmt.Sprint(u.Entries)})
	}
	kind, ok := chunkKinds[u.SessionUpdate]
	if !ok {
		return nil
	}
	var b block
	if err := json.Unmarshal(u.Content, &b); err != nil {
		return err
	}
	if len(s.entries) == 0 || s.entries[len(s.entries)-1].kind != kind {
		s.entries = append(s.entries, &entry{kind: kind})
	}
	s.entries[len(s.entries)-1].text += b.String()
	return nil
}

func (s *screen) applyCall(u update) error {
	i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.call == u.ToolCallID })
	if i < 0 {
		if u.SessionUpdate != "tool_call" {
			return errors.New("an update for a tool call that was never announced")
		}
		i = len(s.entries)
		s.entries = append(s.entries, &entry{kind: "tool", call: u.ToolCallID, status: "pending"})
	}
	e := s.entries[i]
	if e.status == "completed" || e.status == "failed" {
		return errors.New("an update for a tool call that has ended")
	}
	e.status, e.title = cmp.Or(u.Status, e.status), cmp.Or(u.Title, e.title)
	s.titles = append(s.titles, e.title)
	if u.Content == nil {
		return nil
	}
	var blocks []block
	if err := json.Unmarshal(u.Content, &blocks); err != nil {
		return err
	}
	e.text = ""
	for _, b := range blocks {
		e.text += b.String() + "\n"
	}
	return nil
}

func (s *screen) String() string {
	var out strings.Builder
	for _, e := range s.entries {
		if e.kind == "tool" {
			fmt.Fprintf(&out, "tool %s: %s | %s\n", e.status, e.title, oneLine(e.text))
		} else {
			fmt.Fprintf(&out, "%s: %s\n", e.kind, oneLine(e.text))
		}
	}
	return out.String()
}

// oneLine lets a pattern's ^ and $ stand for the ends of an entry.
func oneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }
