package journal_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

func TestACommitIsOnDiskWithAllBeforeIt(t *testing.T) {
	j, db := journaltest.New(t)
	j.Record(session.Prompt{Content: session.Plain("go")}, session.StepStart{})
	if err := j.Commit(session.TurnEnd{}); err != nil {
		t.Fatal(err)
	}
	if got := journaltest.Kinds(t, j, db); got != "prompt step_start turn_end" {
		t.Errorf("on disk: %s", got)
	}
}

func TestAwaitLooksAgainAfterAChange(t *testing.T) {
	j, _ := journaltest.New(t)
	var ready journal.Guarded[bool]
	go j.Update(func(tx *journal.Tx) {
		*ready.In(tx) = true
		tx.Wake()
	})
	if err := j.Await(t.Context(), func(tx *journal.Tx) bool { return *ready.In(tx) }); err != nil {
		t.Error(err)
	}
}

func TestAnObserverSeesTheCallThatAResultEnds(t *testing.T) {
	j, _ := journaltest.New(t)
	var seen []string
	j.Update(func(tx *journal.Tx) {
		tx.Observe(func(_ *journal.Tx, r session.Record, call *fold.OpenCall) {
			if call != nil {
				seen = append(seen, r.Event.Kind()+" of "+call.Name)
			}
		})
		tx.Record(session.ToolCall{ID: "a", Name: "read"}, session.ToolResult{Call: "a"})
	})
	if !slices.Equal(seen, []string{"tool_result of read"}) {
		t.Errorf("got %q", seen)
	}
}

func TestAFeedThatIsBehindHoldsUpOnlyAStream(t *testing.T) {
	j, _ := journaltest.New(t)
	feed := journal.NewFeed(true)
	j.Update(func(tx *journal.Tx) {
		tx.Subscribe(feed)
		tx.Record(session.Text{Text: strings.Repeat("x", 2<<20)})
		tx.Repeat(session.TaskStatus{})
	})
	if err := j.Commit(session.StepEnd{}); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	j.Stream(ctx, session.Text{Text: "more"})
	if ctx.Err() == nil {
		t.Error("the stream did not wait for the feed")
	}
	var kinds []string
	for _, item := range feed.Take() {
		if item.Run == nil {
			kinds = append(kinds, item.Record.Event.Kind())
		}
	}
	if got := strings.Join(kinds, " "); got != "text step_end text" {
		t.Errorf("the feed holds %s", got)
	}
}
