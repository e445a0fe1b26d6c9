package journal_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

func TestResumeReadsFromTheLastSummaryAndCanUndoPastIt(t *testing.T) {
	j, db := journaltest.New(t)
	turn := func(text string) {
		j.Record(session.Prompt{Content: session.Plain(text)}, session.StepStart{}, session.Text{Text: "ok"}, session.TurnEnd{Reason: session.StopDone})
	}
	resume := func() {
		id := j.Log().Info().ID
		err := j.Log().Close()
		if err == nil {
			j, err = journal.Resume(t.Context(), db, id)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	heard := func(want ...string) {
		t.Helper()
		var got []string
		j.Update(func(tx *journal.Tx) {
			tx.Record(session.StepStart{})
			for _, m := range tx.History.Messages() {
				got = append(got, regexp.MustCompile("first|second|third|SUM").FindAllString(session.TextOf(m.User), -1)...)
			}
		})
		if !slices.Equal(got, want) {
			t.Errorf("the model reads %q, want %q", got, want)
		}
	}
	turn("first")
	turn("second")
	j.Record(session.CompactionStarted{ID: "c"}, session.CompactionEnded{ID: "c", Summary: "SUM", Replaced: 4})
	turn("third")
	resume()
	if _, rest, ok := j.Log().Snapshot(t.Context()); !ok || len(rest) != 4 {
		t.Errorf("%d records come after the snapshot, if there is one: %v", len(rest), ok)
	}
	heard("SUM", "third")
	j.Record(session.Undo{})
	heard("SUM")
	j.Record(session.Undo{})
	resume()
	heard("first")
	if err := j.Log().Close(); err != nil {
		t.Fatal(err)
	}
}
