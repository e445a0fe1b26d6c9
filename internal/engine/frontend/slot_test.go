package frontend_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

func attach(t *testing.T, j *journal.Journal, slot *frontend.Slot, f frontend.Frontend, replay ...session.Record) *frontend.Attachment {
	added := journal.Get(j, func(tx *journal.Tx) *frontend.Attachment { return slot.Attach(tx, f) })
	added.Start(slices.Values(replay))
	t.Cleanup(func() { added.Close(context.Background()) })
	return added
}

func TestARequestWaitsForAFrontendAndIsPutAgainToTheNext(t *testing.T) {
	j, _ := journaltest.New(t)
	slot := frontend.NewSlot(j)
	decided := make(chan session.Decision)
	go func() {
		decision, _ := slot.Permit(t.Context(), session.PermissionRequest{})
		decided <- decision
	}()
	asked := make(chan struct{})
	attach(t, j, slot, frontend.Frontend{Permit: func(ctx context.Context, _ session.PermissionRequest) (session.Decision, error) {
		close(asked)
		<-ctx.Done()
		return session.Reject, ctx.Err()
	}})
	<-asked
	attach(t, j, slot, frontend.Frontend{Permit: func(context.Context, session.PermissionRequest) (session.Decision, error) {
		return session.AllowAlways, nil
	}})
	if got := <-decided; got != session.AllowAlways {
		t.Errorf("got %v", got)
	}
}

func TestOneOfManyAnswersCounts(t *testing.T) {
	for range 200 {
		j, _ := journaltest.New(t)
		slot := frontend.NewSlot(j)
		for range 3 {
			attach(t, j, slot, frontend.Frontend{Remote: true, Permit: func(context.Context, session.PermissionRequest) (session.Decision, error) {
				return session.AllowOnce, nil
			}})
		}
		var refusals atomic.Int32
		var outside sync.WaitGroup
		for range 3 {
			outside.Go(func() {
				j.Update(func(tx *journal.Tx) {
					for _, p := range slot.Pending.All(tx) {
						if p.Answer(tx, "no") == nil {
							refusals.Add(1)
						}
					}
				})
			})
		}
		decision, err := slot.Permit(t.Context(), session.PermissionRequest{})
		outside.Wait()
		if n := refusals.Load(); err != nil || n > 1 || (n == 1) != (decision == session.Reject) {
			t.Fatalf("%d refusals were taken, and the decision is %v, %v", n, decision, err)
		}
	}
}

func TestAFrontendThatFailsDoesNotSpeakForTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, _ := journaltest.New(t)
		slot := frontend.NewSlot(j)
		attach(t, j, slot, frontend.Frontend{Remote: true})
		attach(t, j, slot, frontend.Frontend{Remote: true, Permit: func(context.Context, session.PermissionRequest) (session.Decision, error) {
			time.Sleep(time.Minute)
			return session.AllowOnce, nil
		}})
		if got, err := slot.Permit(t.Context(), session.PermissionRequest{}); got != session.AllowOnce || err != nil {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestAFrontendThatIsFarBehindIsGivenUp(t *testing.T) {
	j, _ := journaltest.New(t)
	slot := frontend.NewSlot(j)
	isGivenUp, shown := false, 0
	attach(t, j, slot, frontend.Frontend{Remote: true, Show: func(session.Record) { <-t.Context().Done() }, TooSlow: func() { isGivenUp = true }})
	reader := attach(t, j, slot, frontend.Frontend{Remote: true, Show: func(session.Record) { shown++ }})
	const notices = 40
	for range notices {
		j.Record(session.Text{Text: strings.Repeat("x", 1<<20)})
		j.Record(session.StepStart{})
		reader.CatchUp(t.Context())
	}
	if !isGivenUp || shown != 2*notices {
		t.Errorf("the one that does not read is given up: %v; the other has %d of %d records", isGivenUp, shown, 2*notices)
	}
}

func TestAFrontendGetsTheReplayAndThenTheRestThroughAPanic(t *testing.T) {
	j, _ := journaltest.New(t)
	var shown []string
	a := attach(t, j, frontend.NewSlot(j), frontend.Frontend{
		Show:   func(r session.Record) { shown = append(shown, r.Event.Kind()) },
		Status: func(session.Status) { panic("in a frontend") },
	}, session.Record{Event: session.Prompt{}})
	a.ShowStatus(session.Status{})
	j.Record(session.StepStart{})
	a.CatchUp(t.Context())
	if !slices.Equal(shown, []string{"prompt", "step_start"}) {
		t.Errorf("got %q", shown)
	}
}
