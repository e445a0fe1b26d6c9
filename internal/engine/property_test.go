package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "one") }

var (
	anyCall = rapid.Custom(func(t *rapid.T) modelCall {
		return modelCall{
			ID:    oneOf(t, "a", "b", "", "not plain"),
			Name:  oneOf(t, "slow", "task", "read", "panic", "no.such tool"),
			Input: oneOf(t, "{}", `{"path":"config.yaml"}`, "", `{"path":`, "[]"),
		}
	})
	anyReply = rapid.Custom(func(t *rapid.T) reply {
		r := reply{Thought: oneOf(t, "", "hm"), Text: oneOf(t, "words", " "), Calls: rapid.SliceOfN(anyCall, 0, 3).Draw(t, "calls")}
		r.Finish = oneOf(t, "stop", "tool_calls", "stop", "tool_calls", "length", "")
		return r
	})
)

// TestPropertiesHoldWhateverTheUserDoes has the real loop write the log, while
// a user breaks in after any number of events.
func TestPropertiesHoldWhateverTheUserDoes(outer *testing.T) {
	ctx := outer.Context()
	rapid.Check(outer, func(t *rapid.T) {
		var live []session.Record // read only while no frontend is attached
		front := frontend.Frontend{Permit: allow, Show: func(r session.Record) { live = append(live, r) }}
		r := newRig(t, outer.TempDir(), rapid.SliceOfN(anyReply, 3, 10).Draw(t, "script"), front)
		defer r.close()
		reopen := func() {
			must(t, r.session.Detach(ctx, 0))
			if seen, replay := upshot(live), upshot(r.stored()); seen != replay {
				t.Fatalf("live:%s\n\nreplayed:%s", seen, replay)
			}
			live = nil
			r.adopt(r.registry.Resume(ctx, r.session.ID(), OpenOptions{Frontend: front, Replay: true}))
		}
		// A new thing that users can do adds its move here.
		moves := []func(){
			func() { r.send("more") },
			func() { r.session.Cancel() },
			reopen,
			func() { r.send("/tool " + oneOf(t, "slow", "task")) },
			func() { r.send("/tasks cancel all") },
			func() { r.send("/undo").Wait() }, // it is refused while a turn is open
		}
		r.send("begin")
		for range rapid.IntRange(2, 10).Draw(t, "moves") {
			left, j := rapid.IntRange(0, 30).Draw(t, "events"), r.session.engine.journal
			feed := journal.NewFeed(false)
			j.Update(func(tx *journal.Tx) { tx.Subscribe(feed) })
			must(t, j.Await(ctx, func(tx *journal.Tx) bool {
				left -= len(feed.Take())
				return left <= 0 || r.session.engine.turns.Idle(tx)
			}))
			moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")]()
		}
		r.send("end").Wait() // the script may well break this turn
		reopen()
		must(t, journaltest.CheckLog(r.stored()))
		r.checkPrefixes()
	})
}

// upshot is what remains of events once deltas are joined and each call's
// status is replaced by the next, or by its result.
func upshot(records []session.Record) string {
	var story strings.Builder
	status := map[string]session.Progress{}
	for _, r := range records {
		switch e := r.Event.(type) {
		case session.Text:
			story.WriteString(e.Text)
			continue
		case session.Reasoning:
			story.WriteString(strings.ToUpper(e.Text))
			continue
		case session.TaskStatus:
			status[e.Call] = e.Progress
			continue
		case session.Notice:
			if strings.Contains(e.Text, "middle of the last turn") {
				continue // said at each load, and no part of the log
			}
		case session.CallStarted:
			status[e.Call] = session.Progress{State: session.Working}
		case session.ToolResult:
			delete(status, e.Call)
		}
		fmt.Fprintf(&story, "\n%s %+v ", r.Event.Kind(), r.Event)
	}
	return fmt.Sprint(&story, status)
}

// checkPrefixes sorts the requests first, since a cancelled one may arrive late.
// An undo starts a new prefix, which foldtest checks from the log.
func (r *rig) checkPrefixes() {
	if slices.ContainsFunc(r.stored(), func(record session.Record) bool { return record.Event.Kind() == session.Undo{}.Kind() }) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortStableFunc(r.requests, func(a, b []json.RawMessage) int { return len(a) - len(b) })
	var before []json.RawMessage
	for _, now := range r.requests {
		if !slices.EqualFunc(before, now[:len(before)], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			r.t.Fatalf("the request\n%s\ndoes not extend\n%s", now, before)
		}
		before = now
	}
}
