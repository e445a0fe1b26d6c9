package chat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/belay/belay/session"
)

func TestATaskHasABarUntilItEnds(t *testing.T) {
	tr := transcript{out: new(printer)}
	show := func(e session.Event) string {
		tr.show(session.Record{At: time.Now(), Event: e})
		return ansi.Strip(strings.Join(tr.live(80, 5), "\n"))
	}
	show(session.ToolCall{ID: "c", Display: session.Display{Title: "build"}})
	half := session.Progress{State: session.Working, Done: 1, Total: 2}
	if got := show(session.TaskStatus{Call: "c", Progress: half}); !strings.HasPrefix(got, "[##########----------] build · 1/2 (50%)") {
		t.Errorf("got %q", got)
	}
	if got := show(session.ToolResult{Call: "c", State: session.Completed}); got != "" {
		t.Errorf("after its end, got %q", got)
	}
}

func TestAPasteOverTheLimitIsRefusedWhole(t *testing.T) {
	var e inputBox
	e.set("kept")
	if err := e.insert(strings.Repeat("x", maxInput)); err == nil || e.take() != "kept" {
		t.Errorf("got %v", err)
	}
}

func listOf(names ...string) (list fileList) {
	for _, name := range names {
		list = append(list, listedFile{name, strings.ToLower(name)})
	}
	return list
}

func TestCompletionOfAMention(t *testing.T) {
	files := listOf("src/", "src/Main.go", "src/domain.go", "my docs/", `my docs/a "b".md`, "team.go.bak", "esteem.go", "team.go")
	for _, c := range []struct{ typed, key, want string }{
		{"see @mai", "tab", "see @src/Main.go "},
		{"see @mai", "enter", "see @src/Main.go "},
		{"@sr", "tab", "@src/"},
		{"@src/", "tab", "@src/Main.go "},
		{"@sdg", "tab", "@src/domain.go "},
		{"@my", "tab", `@"my docs/`},
		{`@"my docs/`, "tab", `@"my docs/a \"b\".md" `},
		// These are sent as they are.
		{"see @team.go", "enter", "see @team.go"},
		{"ask @teem", "enter", "ask @teem"},
		{"me@mai", "tab", "me@mai"},
		{"!npm i @mai", "tab", "!npm i @mai"},
	} {
		var e inputBox
		e.set(c.typed)
		completing := completer{files: files}
		completing.refresh(&e, nil)
		completing.press(c.key, &e)
		if got := e.take(); got != c.want {
			t.Errorf("%s after %q gives %q, want %q", c.key, c.typed, got, c.want)
		}
	}
	if name := `my docs/a "b".md`; typedPath(strings.TrimSpace(mentionOf(name))) != name {
		t.Errorf("%s is not read back", mentionOf(name))
	}
}

func TestWhatRunsInAShell(t *testing.T) {
	for text, want := range map[string]bool{"!ls": true, "![ -e a ]": true, "![shot](a.png) is wrong": false, "!!! stop": false, " !ls": false} {
		if isShellLine(text) != want {
			t.Errorf("for %q, got %t", text, !want)
		}
	}
}

func TestAServersFormOutlastsASlip(t *testing.T) {
	q := newQuestion(session.Question{Schema: []byte(`{"properties":{"n":{"type":"integer"}}}`)})
	if result, err := q.reply("1o"); result != needsMore || err == nil {
		t.Errorf("a slip gives %v, %v", result, err)
	}
	if result, _ := q.reply("use the default"); result != declinedWithMessage || !q.declined {
		t.Errorf("words give %v", result)
	}
}

// BenchmarkCompletion is one key press in a tree of 100,000 files.
func BenchmarkCompletion(b *testing.B) {
	var files fileList
	for i := range 100_000 {
		files = append(files, listOf(fmt.Sprintf("services/service%d/internal/handler_%d.go", i/100, i))...)
	}
	for _, typed := range []string{"", "handler_5", "sih99"} {
		b.Run("@"+typed, func(b *testing.B) {
			for b.Loop() {
				if len(files.matches(typed)) != maxMatches {
					b.Fatal("too few matches")
				}
			}
		})
	}
}

func TestANearYesIsAskedAgain(t *testing.T) {
	for text, want := range map[string]replyResult{"1": needsMore, "ok": needsMore, "Yes please": needsMore, "ｙ": needsMore, "yes": answered, "n": answered, "yes, but in staging": answered} {
		if got, _ := new(consent).reply(text); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestAChoiceByItsPlace(t *testing.T) {
	q := newQuestion(session.Question{Schema: []byte(`{"properties": {"db": {"type": "string", "enum": ["pg", "sqlite"]}}}`)})
	if got, err := q.reply("2"); got != answered || err != nil || string(q.content["db"]) != `"sqlite"` {
		t.Errorf("got %v, %v, %s", got, err, q.content["db"])
	}
}
