package chat

import (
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
