package fold_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/fold"
	"github.com/belay/belay/internal/fold/foldtest"
	"github.com/belay/belay/session"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// A writer adds events in any order that a session could.
type writer struct {
	log     []session.Record
	state   fold.State
	history fold.History
	// replying is set from a request to the end of its reply.
	replying bool
	// compacts allows compaction, after which the model no longer reads each result.
	compacts bool
	undone   []string // the calls of turns that were taken back
}

func (w *writer) add(events ...session.Event) {
	for _, e := range events {
		r := session.Record{At: time.Unix(int64(len(w.log)), 0), Event: e}
		w.log = append(w.log, r)
		w.state.Apply(r)
		w.history.Apply(e)
	}
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "one") }

func (w *writer) call(t *rapid.T, direct bool) session.ToolCall {
	return session.ToolCall{
		ID: fmt.Sprint("c", len(w.log)), Direct: direct,
		ModelID: oneOf(t, "", "a", "b", "not plain", strings.Repeat("x", 99)),
		Name:    oneOf(t, "read", "", "no such.tool", strings.Repeat("x", 99)),
		Input:   oneOf(t, "{}", `{"a":1}`, `{"a":`, "[]", ""),
	}
}

// moves returns what can happen next. A new kind of event adds its case here.
func (w *writer) moves(t *rapid.T) []func() {
	var moves []func()
	when := func(possible bool, move func()) {
		if possible {
			moves = append(moves, move)
		}
	}
	when(true, func() { w.add(session.Prompt{Content: session.Plain("do it")}) })
	when(true, func() { w.add(session.Command{Text: "/tool x"}, w.call(t, true)) })
	when(w.state.Unread && !w.replying, func() { w.add(session.StepStart{}); w.replying = true })
	when(w.replying, func() { w.add(session.Text{Text: oneOf(t, "word", " ", "")}) })
	when(w.replying, func() {
		w.add(session.Reasoning{Text: oneOf(t, "hm", ""), Seal: oneOf(t, nil, &session.Seal{ID: "s"})})
	})
	when(w.replying, func() { w.add(session.Text{Text: "retracted"}, session.Retracted{}) })
	when(w.state.TurnOpen && !w.replying, func() { w.add(session.Remark{Text: "mind"}) })
	when(w.compacts && w.state.Unread && !w.replying, func() {
		w.add(session.StepStart{})
		w.compact(t, func(all []fold.Message) int {
			return fold.Cut(all, oneOf[int64](t, 0, 30, 100), oneOf[int64](t, 0, 100))
		})
		w.replying = true
	})
	when(w.compacts && !w.state.TurnOpen && len(w.history.Messages()) > 0, func() {
		w.compact(t, func(all []fold.Message) int { return len(all) })
	})
	for range 3 {
		when(w.replying, func() {
			w.add(session.StepEnd{})
			for range oneOf(t, 0, 1, 2, 3) {
				w.add(w.call(t, false))
			}
			w.replying = false
		})
	}
	when(!w.state.TurnOpen && fold.LastTurn(w.log) != nil, func() {
		for _, e := range fold.LastTurn(w.log) {
			if call, ok := e.(session.ToolCall); ok && !call.Direct {
				w.undone = append(w.undone, call.ID)
			}
		}
		w.add(session.Undo{})
	})
	when(w.state.TurnOpen, func() { w.add(session.TurnEnd{Reason: session.StopCancelled}); w.replying = false })
	when(w.state.TurnOpen, func() { w.add(w.state.Recovery()...); w.replying = false })
	for _, c := range w.state.Calls() {
		running := !c.Started.IsZero()
		when(!running, func() { w.add(session.CallStarted{Call: c.ID}) })
		when(running && !c.HasHandle(), func() { w.add(session.TaskAccepted{Call: c.ID, Handle: session.Handle{Source: "mcp"}}) })
		when(running && !c.Background, func() { w.add(session.Yielded{Call: c.ID}) })
		when(c.Background, func() { w.add(session.Question{Call: c.ID, Key: "k", Relayed: true}) })
		when(c.Relayed != nil, func() { w.add(session.Answer{Call: c.ID, Key: "k"}) })
		when(true, func() {
			w.add(session.ToolResult{Call: c.ID, State: oneOf(t, session.Completed, session.Failed), Content: oneOf(t, nil, session.Plain("<"+c.ID+">"))})
		})
	}
	return moves
}

func (w *writer) compact(t *rapid.T, cut func([]fold.Message) int) {
	w.add(session.CompactionStarted{ID: "k"})
	w.add(session.CompactionEnded{ID: "k", Summary: "so far", Replaced: cut(w.history.Messages()), Error: oneOf(t, "", "", "failed")})
}

func generate(t *rapid.T, compacts bool) *writer {
	w := writer{compacts: compacts}
	for range rapid.IntRange(10, 50).Draw(t, "moves") {
		moves := w.moves(t)
		moves[len(moves)-1-rapid.IntRange(0, len(moves)-1).Draw(t, "move")]()
	}
	return &w
}

func TestAnyLogReopensAtAnyCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := foldtest.Check(generate(t, true).log); err != nil {
			t.Fatal(err)
		}
	})
}

func TestModelReadsEachResultOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := generate(t, false)
		w.add(session.StepStart{})
		var read strings.Builder
		for _, m := range w.history.Messages() {
			read.WriteString(session.TextOf(m.User))
			if slices.ContainsFunc(m.Assistant, func(b fold.Block) bool { return strings.Contains(b.Text, "retracted") }) {
				t.Fatal("the model reads a reply that was retracted")
			}
			for _, r := range m.Results {
				read.WriteString(session.TextOf(r.Content))
			}
		}
		for _, r := range w.log {
			if end, ok := r.Event.(session.ToolResult); ok && session.TextOf(end.Content) == "<"+end.Call+">" {
				want := 1
				if slices.Contains(w.undone, end.Call) {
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
	var w writer
	prompt := session.Prompt{Content: session.Plain("go")}
	w.add(prompt, session.StepStart{}, session.ToolCall{ID: "a"}, session.Yielded{Call: "a"}, session.StepStart{})
	waits := []bool{w.state.Awaiting()}
	w.add(session.TurnEnd{}, prompt, session.StepStart{})
	waits = append(waits, w.state.Awaiting())
	w.add(session.ToolResult{Call: "a"})
	if !slices.Equal(waits, []bool{true, false}) || w.state.Unread {
		t.Errorf("the two turns wait: %v; the result wakes the second: %v", waits, w.state.Unread)
	}
}
