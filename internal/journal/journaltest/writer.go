package journaltest

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// A Writer adds events in any order that a session could.
type Writer struct {
	Log     []session.Record
	State   fold.State
	History fold.History
	// replying is set from a request to the end of its reply.
	replying bool
	// compacts allows compaction, after which the model no longer reads each result.
	compacts bool
	model    string   // that writes the reply in hand
	Undone   []string // the calls of turns that were taken back
	// undoneBefore holds the length of Undone before each Undo.
	undoneBefore []int
}

// Add appends events.
func (w *Writer) Add(events ...session.Event) {
	for _, e := range events {
		r := session.Record{At: time.Unix(int64(len(w.Log)), 0), Event: e}
		w.Log = append(w.Log, r)
		w.State.Apply(r)
		w.History.Apply(e)
	}
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "one") }

func (w *Writer) call(t *rapid.T, direct bool) session.ToolCall {
	return session.ToolCall{
		ID: fmt.Sprint("c", len(w.Log)), Direct: direct,
		ModelID: oneOf(t, "", "a", "b", "not plain", strings.Repeat("x", 99)),
		Name:    oneOf(t, "read", "", "no such.tool", strings.Repeat("x", 99)),
		Input:   oneOf(t, "{}", `{"a":1}`, `{"a":`, "[]", ""),
	}
}

// moves returns what can happen next. A new kind of event adds its case here.
func (w *Writer) moves(t *rapid.T) []func() {
	var moves []func()
	when := func(possible bool, move func()) {
		if possible {
			moves = append(moves, move)
		}
	}
	when(true, func() {
		content := session.Plain("do it")
		w.Add(session.Prompt{Content: content, Resent: w.State.IsFailedPrompt(content)})
	})
	when(true, func() { w.Add(session.Command{Text: "/tool x"}, w.call(t, true)) })
	when(w.State.Unread && !w.replying, func() {
		w.Add(session.StepStart{})
		w.replying, w.model = true, oneOf(t, "a/m", "b/m")
	})
	when(w.replying, func() { w.Add(session.Text{Text: oneOf(t, "word", " ", "")}) })
	when(w.replying, func() {
		w.Add(session.Reasoning{Text: oneOf(t, "hm", ""), Seal: oneOf(t, nil, &session.Seal{ID: w.model})})
	})
	when(w.replying, func() { w.Add(session.Text{Text: "retracted"}, session.Retracted{}) })
	when(w.replying, func() { w.Add(session.Mark{Phase: oneOf(t, "", "commentary"), Calls: oneOf(t, 0, 1, 2)}) })
	when(w.replying, func() { w.Add(session.Repair{Rule: fold.DropThoughts}) })
	when(w.State.TurnOpen && !w.replying, func() { w.Add(session.Remark{Text: "mind"}) })
	when(w.State.TurnOpen && !w.replying, func() { w.Add(session.Fact{Topic: "date", Text: "today"}) })
	when(w.compacts && w.State.Unread && !w.replying, func() {
		w.Add(session.StepStart{})
		w.compact(t, func(all []fold.Message) int {
			return fold.CompactionPoint(all, oneOf[int64](t, 0, 30, 100), oneOf[int64](t, 0, 100))
		})
		w.replying = true
	})
	when(w.compacts && w.State.Unread && !w.replying, func() {
		w.Add(session.StepStart{})
		all := len(w.History.Messages())
		w.Add(session.Cleared{Results: rapid.IntRange(0, all).Draw(t, "results"), Arguments: all, DropsThoughts: oneOf(t, true, false)}, session.StepStart{})
		w.replying = true
	})
	when(w.compacts && !w.State.TurnOpen && len(w.History.Messages()) > 0, func() {
		w.compact(t, func(all []fold.Message) int { return len(all) })
	})
	for range 3 {
		when(w.replying, func() {
			w.Add(session.StepEnd{Model: w.model})
			for range oneOf(t, 0, 1, 2, 3) {
				w.Add(w.call(t, false))
			}
			w.replying = false
		})
	}
	effective := fold.EffectiveLogOf(w.Log)
	when(!w.State.TurnOpen && effective.Turns() > 0, func() {
		turns := min(oneOf(t, 1, 1, 2), effective.Turns())
		events, _ := effective.Last(turns)
		w.undoneBefore = append(w.undoneBefore, len(w.Undone))
		for _, e := range events {
			if call, ok := e.(session.ToolCall); ok && !call.Direct {
				w.Undone = append(w.Undone, call.ID)
			}
		}
		w.Add(session.Undo{Turns: turns})
	})
	when(!w.State.TurnOpen && len(effective.Redoable) > 0, func() {
		last := len(w.undoneBefore) - 1
		w.Undone, w.undoneBefore = w.Undone[:w.undoneBefore[last]], w.undoneBefore[:last]
		w.Add(session.Redo{})
	})
	when(w.State.TurnOpen, func() {
		w.Add(session.TurnEnd{Reason: oneOf(t, session.StopCancelled, session.StopError)})
		w.replying = false
	})
	when(w.State.TurnOpen, func() { w.Add(w.State.RecoveryEvents()...); w.replying = false })
	for _, c := range w.State.Calls() {
		running := !c.Started.IsZero()
		when(!running, func() { w.Add(session.CallStarted{Call: c.ID}) })
		when(running && !c.HasHandle(), func() { w.Add(session.TaskAccepted{Call: c.ID, Handle: session.Handle{Source: "mcp"}}) })
		when(running && !c.Background, func() { w.Add(session.Yielded{Call: c.ID}) })
		when(c.Background, func() { w.Add(session.Question{Call: c.ID, Key: "k", Relayed: true}) })
		when(c.Relayed != nil, func() { w.Add(session.Answer{Call: c.ID, Key: "k"}) })
		when(true, func() {
			w.Add(session.ToolResult{Call: c.ID, State: oneOf(t, session.Completed, session.Failed), Content: oneOf(t, nil, session.Plain("<"+c.ID+">"))})
		})
	}
	return moves
}

func (w *Writer) compact(t *rapid.T, cut func([]fold.Message) int) {
	w.Add(session.CompactionStarted{ID: "k"})
	w.Add(session.CompactionEnded{ID: "k", Summary: "so far", Replaced: cut(w.History.Messages()), Error: oneOf(t, "", "", "failed")})
}

// Draw writes a random log. compacts allows compaction.
func Draw(t *rapid.T, compacts bool) *Writer {
	w := Writer{compacts: compacts}
	for range rapid.IntRange(10, 50).Draw(t, "moves") {
		moves := w.moves(t)
		moves[len(moves)-1-rapid.IntRange(0, len(moves)-1).Draw(t, "move")]()
	}
	return &w
}
