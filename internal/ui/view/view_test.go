package view

import (
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/session"
)

func TestTextStaysInert(t *testing.T) {
	const hostile = "a\x1b[2J\x1b]0;title\x07\r\u202e\n\tb"
	task := session.Task{ID: "c", Title: hostile, Progress: session.Progress{State: session.Working, Message: hostile, Done: 9, Total: 3}}
	for _, tt := range [][2]string{
		{Line(hostile), "a b"},
		{Line(strings.Repeat("é", 999)), strings.Repeat("é", 159) + "…"},
		{Fence(hostile + "\n"), "~~~\na\n\tb\n~~~"},
		{Fence("``\x1b[m``\n# free"), "~~~~~\n~~~~\n# free\n~~~~~"},
		{Question(session.Question{Message: hostile, URL: "http://x/\n\x1b[my"}), "a\n\tb\nOpen: http://x/y"},
		{TaskTable([]session.Task{task}, time.Time{}, false), "ID  ON SERVER  TOOL  STATE    TIME  PROGRESS\n" +
			"c   -          a b   working  -     [####################] a b · 9/3 (100%)\n"},
	} {
		if want := strings.ReplaceAll(tt[1], "~", "`"); tt[0] != want {
			t.Errorf("got %q, want %q", tt[0], want)
		}
	}
}

func TestConsentHidesNothing(t *testing.T) {
	call := session.ToolCall{Display: session.Display{Title: "a \x1b]; b #\a\r\n\u202e\x9b"}}
	for _, tt := range [][2]string{
		{Consent(call, []session.Reason{{Text: "it runs \x1b[mc"}}), `a \x1b]; b #\a\r` + "\n" + `\u202e\x9b` + "\n\n" + `Asked because it runs \x1b[mc.`},
		{Diff(session.Diff{Path: "f", New: "# a\rb\r\n\t# c\u2028d\r\n"}), "--- f\n+++ f\n@@ -0,0 +1,2 @@\n+# a\\rb\n+\t# c\\u2028d\n"},
	} {
		if tt[0] != tt[1] {
			t.Errorf("got %q, want %q", tt[0], tt[1])
		}
	}
}

func TestCardFollowsATask(t *testing.T) {
	status := func(p session.Progress) session.Event { return session.TaskStatus{Call: "c", Progress: p} }
	var cards Cards
	for i, step := range []struct {
		event session.Event
		want  string
	}{
		{session.ToolCall{ID: "c", Display: session.Display{Title: "make"}}, "make"},
		{session.CallStarted{Call: "c"}, "make"},
		{session.TaskAccepted{Call: "c", Handle: session.Handle{Server: "s"}}, "make · task accepted · 25s"},
		{status(session.Progress{State: session.Unreachable}), "make · contact lost, retrying · 50s"},
		{status(session.Progress{State: session.Working, Done: 1, Total: 4}), "make · contact is back · 1/4 (25%) · 1m15s"},
		{session.ToolResult{Call: "c", State: session.Cancelled}, "make · cancelled · 1m40s"},
	} {
		if got := cards.Apply(session.Record{At: time.Unix(int64(25*i), 0), Event: step.event}).Headline(); got != step.want {
			t.Errorf("after %s: got %q, want %q", step.event.Kind(), got, step.want)
		}
	}
	if c := cards.Apply(session.Record{Event: status(session.Progress{})}); c != nil {
		t.Errorf("a status revives the ended call: %+v", c)
	}
}

func TestConsentShowsAWordThatLooksLikeAToken(t *testing.T) {
	const command = "rm -r Bearer ~/documents/that/matter"
	if got := Consent(session.ToolCall{Display: session.Display{Title: command}}, nil); !strings.Contains(got, command) {
		t.Errorf("got %q", got)
	}
}

func TestInlineKeepsMarkdownFromChangingATitle(t *testing.T) {
	for line, want := range map[string]string{
		"Edit pkg/__init__.py":    "Edit `pkg/__init__.py`",
		"jobs__build a_b.go · 3s": "jobs__build a_b.go · 3s",
		"Find **/*.go <b> &amp;":  "Find `**/*.go` `<b>` `&amp;`",
		"# ![x](http://a/b) a`b":  "`#` `![x](http://a/b)` `` a`b ``",
	} {
		if got := Inline(line); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestProgressHasOneCount(t *testing.T) {
	for message, want := range map[string]string{
		"step 3 of 10": "step 3 of 10 (30%)",
		"at 30%":       "at 30%",
		"linking":      "linking · 3/10 (30%)",
	} {
		if got := Words(session.Progress{Message: message, Done: 3, Total: 10}); got != want {
			t.Errorf("%q gives %q, want %q", message, got, want)
		}
	}
}
