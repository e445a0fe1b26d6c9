package fold_test

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func TestAnyLogReopensAtAnyCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := journaltest.CheckLog(journaltest.Draw(t, true).Log); err != nil {
			t.Fatal(err)
		}
	})
}

func TestModelReadsEachResultOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := journaltest.Draw(t, false)
		w.Add(session.StepStart{})
		var read strings.Builder
		for _, m := range w.History.Messages() {
			read.WriteString(session.TextOf(m.User))
			if slices.ContainsFunc(m.Assistant, func(b fold.Block) bool { return strings.Contains(b.Text, "retracted") }) {
				t.Fatal("the model reads a reply that was retracted")
			}
			for _, r := range m.Results {
				read.WriteString(session.TextOf(r.Content))
			}
		}
		for _, r := range w.Log {
			if end, ok := r.Event.(session.ToolResult); ok && session.TextOf(end.Content) == "<"+end.Call+">" {
				want := 1
				if slices.Contains(w.Undone, end.Call) {
					want = 0
				}
				if n := strings.Count(read.String(), "<"+end.Call+">"); n != want {
					t.Fatalf("the model reads the result of %s %d times", end.Call, n)
				}
			}
		}
	})
}

func TestTurnWaitsOnlyForItsOwnTasks(t *testing.T) {
	var w journaltest.Writer
	prompt := session.Prompt{Content: session.Plain("go")}
	w.Add(prompt, session.StepStart{}, session.ToolCall{ID: "a"}, session.Yielded{Call: "a"}, session.StepStart{})
	waits := []bool{w.State.Awaiting()}
	w.Add(session.TurnEnd{}, prompt, session.StepStart{})
	waits = append(waits, w.State.Awaiting())
	w.Add(session.ToolResult{Call: "a"})
	if !slices.Equal(waits, []bool{true, false}) || w.State.Unread {
		t.Errorf("the two turns wait: %v; the result wakes the second: %v", waits, w.State.Unread)
	}
}
