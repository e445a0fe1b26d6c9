package agent

import (
	"strings"
	"testing"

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
		r := newRig(t, t.TempDir(), []reply{{Text: "noted", Finish: "stop"}, {Text: c.text, Finish: c.finish}}, Frontend{})
		_, err := r.send("remember plums").Wait()
		must(t, err)
		_, err = r.send("/compact").Wait()
		replaced := journal.Get(r.session.engine.Journal, func(tx *journal.Tx) bool { return len(tx.History.Messages()) == 1 })
		if replaced != c.replaces {
			t.Errorf("%.10q ending in %s: replaced is %t, with %v", c.text, c.finish, replaced, err)
		}
		r.close()
	}
}
