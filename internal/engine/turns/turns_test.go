package turns_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/session"
)

type rig struct {
	*turns.Turns
	journal  *journal.Journal
	store    *store.Store
	dir      string
	statuses chan session.Status
}

func newRig(t *testing.T, wakes bool, converse func(*rig, *turns.Turn)) *rig {
	r := &rig{dir: t.TempDir(), statuses: make(chan session.Status, 100)}
	r.journal, r.store = journaltest.NewIn(t, r.dir)
	var work sync.WaitGroup
	slot := frontend.NewSlot(r.journal)
	r.Turns = turns.New(turns.Options{
		Journal: r.journal, Front: slot, Life: t.Context(), Work: &work,
		Policy:   func() config.TurnPolicy { return config.TurnAuto },
		EndCalls: func(*journal.Tx, []string, bool) []session.Event { return nil },
		RunModel: func(turn *turns.Turn) (session.StopReason, error) {
			converse(r, turn)
			return session.StopDone, nil
		},
	})
	r.journal.Update(func(tx *journal.Tx) {
		attached := slot.Attach(tx, frontend.Frontend{Turns: frontend.TurnStyleOf(wakes), Status: func(s session.Status) { r.statuses <- s }})
		attached.Start(nil)
		t.Cleanup(func() { attached.Close(context.Background()) })
	})
	t.Cleanup(work.Wait)
	return r
}

func (r *rig) admit(t *testing.T, m turns.Message) turns.Receipt {
	receipt, err := r.Admit(t.Context(), m)
	if err != nil {
		t.Error(err)
	}
	return receipt
}

func (r *rig) withoutDatabase(t *testing.T, run func()) {
	path := filepath.Join(r.dir, "sessions.db")
	err := os.Rename(path, path+".away")
	run()
	if err := errors.Join(err, os.Rename(path+".away", path)); err != nil {
		t.Error(err)
	}
}

func (r *rig) lastPrompt(t *testing.T) (last session.Prompt) {
	records, err := r.store.Records(t.Context(), r.journal.Log().Info().ID)
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		if prompt, ok := record.Event.(session.Prompt); ok {
			last = prompt
		}
	}
	return last
}

func TestAPromptIsOnDiskBeforeItsTurnRunsAndIsTakenOnce(t *testing.T) {
	r := newRig(t, false, func(r *rig, _ *turns.Turn) {
		if got := journaltest.Kinds(t, r.journal, r.store); got != "prompt" {
			t.Errorf("the turn starts with %q on disk", got)
		}
		r.journal.Record(session.StepStart{})
	})
	first := r.admit(t, turns.Message{Key: "k"})
	first.Turn.Wait()
	if again := r.admit(t, turns.Message{Key: "k"}); again.Turn != nil || again.ID != first.ID {
		t.Errorf("a resend gives %+v", again)
	}
}

func TestAPromptInTheLastMomentKeepsTheTurnOpen(t *testing.T) {
	var runs int
	r := newRig(t, false, func(r *rig, _ *turns.Turn) {
		r.journal.Record(session.StepStart{})
		runs++
		if runs == 1 && !r.admit(t, turns.Message{}).Joined {
			t.Error("the prompt did not join")
		}
	})
	r.admit(t, turns.Message{}).Turn.Wait()
	if got := journaltest.Kinds(t, r.journal, r.store); got != "prompt step_start prompt step_start turn_end" {
		t.Errorf("got %s", got)
	}
}

func TestAPromptThatJoinedWithAnErrorIsResentUntilItIsUndone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be moved")
	}
	joins := turns.Message{Prompt: session.Prompt{Content: session.Plain("and this")}}
	for _, undone := range []bool{false, true} {
		var once sync.Once
		r := newRig(t, false, func(r *rig, _ *turns.Turn) {
			once.Do(func() {
				r.withoutDatabase(t, func() {
					if _, err := r.Admit(t.Context(), joins); err == nil {
						t.Error("the prompt was stored")
					}
				})
			})
			r.journal.Record(session.StepStart{})
		})
		r.admit(t, turns.Message{}).Turn.Wait()
		if undone {
			r.journal.Record(session.Undo{})
		}
		r.admit(t, joins).Turn.Wait()
		if last := r.lastPrompt(t); last.Resent == undone {
			t.Errorf("undone is %v, and the log has %+v", undone, last)
		}
	}
}

func TestAResultWakesTheModelBeforeTheSessionSeemsAtRest(t *testing.T) {
	r := newRig(t, true, func(r *rig, _ *turns.Turn) { r.journal.Record(session.StepStart{}) })
	r.journal.Record(session.ToolCall{ID: "a"}, session.Yielded{Call: "a"}, session.ToolResult{Call: "a"})
	for (<-r.statuses).Busy {
		continue
	}
	if got := journaltest.Kinds(t, r.journal, r.store); !strings.HasSuffix(got, "tool_result woken step_start turn_end") {
		t.Errorf("at the first rest, the log is %q", got)
	}
}
