package view

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
)

var driving = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func FuzzTextStaysInert(f *testing.F) {
	for _, seed := range []string{"a\x1b]52;c;x\x07\x1b[2J", "\u009b2J\x9b\u202e", "``\x00`\n````\r```", "\x1b\x1b[m[2J"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var inJSON strings.Builder
		_ = json.NewEncoder(redact.TerminalJSON(&inJSON)).Encode(text)
		var back string
		if err := json.Unmarshal([]byte(inJSON.String()), &back); err != nil || back != string([]rune(text)) {
			t.Errorf("JSON gives back %q, %v", back, err)
		}
		task := session.Task{Title: text, Progress: session.Progress{State: session.TaskState(text), Message: text, Output: text}}
		for _, shown := range []string{
			Fence(text), Line(text), Escape(text), Diff(session.Diff{New: text}), inJSON.String(), TaskDetail(task, task.Started), TaskTable([]session.Task{task}, task.Started, true),
			Question(session.Question{Message: text, URL: text}), ServerTable([]Server{{Name: text, Version: text, Tools: []string{text}, Error: text}}),
		} {
			if !utf8.ValidString(shown) || driving.MatchString(shown) {
				t.Errorf("%q can drive a terminal", shown)
			}
		}
		if fence, rest, _ := strings.Cut(Fence(text), "\n"); strings.Index(rest, fence) != len(rest)-len(fence) {
			t.Errorf("%q ends its fence early", rest)
		}
	})
}

// The next fence would close the open one, and leave its own text outside.
func TestAnExportClosesTheFenceThatSpeechLeftOpen(t *testing.T) {
	for said, want := range map[string]string{
		"```go\nx": "x\n```\n", "a\n  ~~~~\n~~~\nx": "x\n  ~~~~\n", "```\nx\n```": "x\n```\n", "```a``` x": " x\n",
	} {
		if got := Markdown(session.Info{}, []session.Record{{Event: session.Text{Text: said}}}); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}

func TestAnExportLeavesOutAReplyThatBrokeOff(t *testing.T) {
	got := Markdown(session.Info{}, []session.Record{{Event: session.Text{Text: "half"}}, {Event: session.Retracted{}}, {Event: session.Text{Text: "whole"}}})
	if !strings.HasSuffix(got, ".\n\nwhole\n") {
		t.Errorf("got %q", got)
	}
}
