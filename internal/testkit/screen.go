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
	v2      bool
	entries []*entry
	states  []state
	updates int
	meter   string
	plan    planEntries // an editor shows the newest one below the thread
	titles  []string    // every one that a tool call has had
}

type entry struct {
	kind, text          string
	id                  string // of a message, in v2
	states              int    // how many came before that message
	call, status, title string // of a tool call
	dir, output, exit   string // of its terminal
}

func (e *entry) ended() bool { return e.status == "completed" || e.status == "failed" }

type planEntries []struct{ Content, Status string }

type update struct {
	state
	MessageID, Severity, Description         string
	Plan                                     struct{ Entries planEntries }
	SessionUpdate, ToolCallID, Status, Title string
	Content                                  json.RawMessage
	Entries                                  planEntries
	Used, Size                               int64
	Cost                                     struct{ Amount float64 }
	// These are a terminal's in v2.
	TerminalID, Cwd string
	Data            []byte
	Output          *struct{ Data []byte }
	ExitStatus      *struct{ ExitCode json.RawMessage }
	Meta            struct {
		Info   *struct{ Cwd string } `json:"terminal_info"`
		Output struct{ Data string } `json:"terminal_output"`
		Exit   *struct {
			Code json.RawMessage `json:"exit_code"`
		} `json:"terminal_exit"`
	} `json:"_meta"`
}

// A block is ACP content, or a tool call's wrapping of it.
type block struct {
	Type, Text       string
	Content          *block
	OldText, NewText string // of a diff
	Patch            struct{ Text string }
}

func (b block) String() string {
	switch {
	case b.Content != nil:
		return b.Content.String()
	case b.Type == "diff":
		if b.Patch.Text != "" {
			b.OldText, b.NewText = sides(b.Patch.Text)
		}
		return fmt.Sprintf("<diff %q %q>", b.OldText, b.NewText)
	case b.Type == "text":
		return b.Text
	}
	return "<" + b.Type + ">"
}

var messageKinds = map[string]string{"user_message": "user", "agent_message": "agent", "agent_thought": "thought"}

func (s *screen) apply(u update) error {
	s.updates++
	add := func(kind, text string) { s.entries = append(s.entries, &entry{kind: kind, text: text}) }
	switch u.SessionUpdate {
	case "tool_call", "tool_call_update":
		return s.applyCall(u)
	case "terminal_update", "terminal_output_chunk":
		return s.applyTerminal(u)
	case "state_update":
		return s.applyState(u.state)
	case "usage_update":
		s.meter = fmt.Sprintf("meter: %d of %d, $%.2f\n", u.Used, u.Size, u.Cost.Amount)
	case "plan", "plan_update":
		s.plan = slices.Concat(u.Entries, u.Plan.Entries)
	case "notice":
		add("notice", u.Severity+" "+u.Title+" "+u.Description)
	case "compaction_update":
		add("compaction", u.Status)
	default:
		return s.applyMessage(u)
	}
	return nil
}

// applyMessage adds a chunk to its message, or replaces the message.
func (s *screen) applyMessage(u update) error {
	name, isChunk := strings.CutSuffix(u.SessionUpdate, "_chunk")
	kind, ok := messageKinds[name]
	if !ok {
		return nil
	}
	e := s.message(kind, u.MessageID)
	blocks := make([]block, 1)
	var into any = &blocks[0]
	if !isChunk {
		e.text, into = "", &blocks
	}
	err := json.Unmarshal(u.Content, into)
	for _, b := range blocks {
		e.text += b.String()
	}
	return err
}

// message returns the entry with this ID, or without one the last entry, if it is of this kind.
func (s *screen) message(kind, id string) *entry {
	for _, e := range slices.Backward(s.entries) {
		if e.kind == kind && e.id == id {
			return e
		}
		if id == "" {
			break
		}
	}
	e := &entry{kind: kind, id: id, states: len(s.states)}
	s.entries = append(s.entries, e)
	return e
}

func (s *screen) call(id string) *entry {
	if i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.call == id }); i >= 0 {
		return s.entries[i]
	}
	return nil
}

func (s *screen) applyCall(u update) error {
	e := s.call(u.ToolCallID)
	if e == nil {
		if u.SessionUpdate != "tool_call" && (!s.v2 || u.Status != "pending") {
			return errors.New("an update for a tool call that was never announced")
		}
		e = &entry{kind: "tool", call: u.ToolCallID, status: "pending"}
		s.entries = append(s.entries, e)
	}
	if e.ended() {
		return errors.New("an update for a tool call that has ended")
	}
	if s.v2 && u.Status == "cancelled" {
		u.Status = "failed"
	}
	e.status, e.title = cmp.Or(u.Status, e.status), cmp.Or(u.Title, e.title)
	s.titles = append(s.titles, e.title)
	if u.Meta.Info != nil && u.SessionUpdate == "tool_call" { // Zed reads it nowhere else
		e.dir = u.Meta.Info.Cwd
	}
	e.output += u.Meta.Output.Data
	if u.Meta.Exit != nil {
		e.exit = " exit " + string(u.Meta.Exit.Code)
	}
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

// applyTerminal relies on belay giving a terminal the ID of its call.
func (s *screen) applyTerminal(u update) error {
	e := s.call(u.TerminalID)
	if e == nil || e.exit != "" || e.dir == "" && u.Cwd == "" {
		return errors.New("an update for a terminal that is not open")
	}
	if u.Output != nil {
		e.output = string(u.Output.Data)
	}
	e.dir, e.output = cmp.Or(u.Cwd, e.dir), e.output+string(u.Data)
	if u.ExitStatus != nil {
		e.exit = " exit " + cmp.Or(string(u.ExitStatus.ExitCode), "null")
	}
	return nil
}

func (s *screen) String() string {
	var out strings.Builder
	for _, e := range s.entries {
		if e.kind == "tool" {
			terminal := fmt.Sprintf("<terminal in %s %q%s>", e.dir, e.output, e.exit)
			fmt.Fprintf(&out, "tool %s: %s | %s\n", e.status, oneLine(e.title), strings.Replace(oneLine(e.text), "<terminal>", terminal, 1))
		} else {
			fmt.Fprintf(&out, "%s: %s\n", e.kind, oneLine(e.text))
		}
	}
	if len(s.plan) > 0 {
		fmt.Fprintf(&out, "plan: %v\n", s.plan)
	}
	return out.String()
}

// oneLine lets a pattern's ^ and $ stand for the ends of an entry.
func oneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }
