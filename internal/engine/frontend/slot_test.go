package frontend_test

import (
	"context"
	"slices"
	"testing"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

func attach(t *testing.T, j *journal.Journal, slot *frontend.Slot, f frontend.Frontend, replay ...session.Record) *frontend.Attachment {
	var added, replaced *frontend.Attachment
	j.Update(func(tx *journal.Tx) { added, replaced = slot.Attach(tx, f) })
	replaced.Close(t.Context())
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
