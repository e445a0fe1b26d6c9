package engine

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
)

func TestOnlyAUsableSummaryReplacesTheHistory(t *testing.T) {
	long := strings.Repeat("word ", 100)
	for _, c := range []struct {
		text, finish string
		replaces     bool
	}{
		{long, "content_filter", false},
		{"The user", "length", false},
		{long, "length", false},
		{"Short.", "stop", true},
	} {
		summary := reply{Text: c.text, Finish: c.finish} // one that was cut off is asked for again
		r := newRig(t, t.TempDir(), []reply{{Text: "noted", Finish: "stop"}, summary, summary}, frontend.Frontend{})
		must(t, r.send("remember plums").Wait().Err)
		err := r.send("/compact").Wait().Err
		replaced := journal.Get(r.session.engine.journal, func(tx *journal.Tx) bool { return len(tx.History.Messages()) == 1 })
		if replaced != c.replaces {
			t.Errorf("%.10q ending in %s: replaced is %t, with %v", c.text, c.finish, replaced, err)
		}
		r.close()
	}
}

func TestTheContextMeterFollowsUndoAndRedo(t *testing.T) {
	r := newRig(t, t.TempDir(), []reply{{Text: "hi", Finish: "stop"}, {Text: "noted", Finish: "stop"}}, frontend.Frontend{})
	defer r.close()
	usedAfter := func(prompt string) int64 {
		must(t, r.send(prompt).Wait().Err)
		return journal.Get(r.session.engine.journal, func(tx *journal.Tx) int64 { return tx.State.Meter.Used })
	}
	short, long := usedAfter("hello"), usedAfter(strings.Repeat("word ", 20_000))
	undone, redone := usedAfter("/undo"), usedAfter("/redo")
	if long < short+10_000 || undone > short+100 || redone != long {
		t.Errorf("the meter went from %d to %d, then to %d and back to %d", short, long, undone, redone)
	}
}
