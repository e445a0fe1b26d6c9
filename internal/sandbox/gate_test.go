package sandbox

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
)

func undecided(string) (bool, error) { return false, nil }

func TestOnlyARunningCommandAsksAndNotWithoutEnd(t *testing.T) {
	var asked atomic.Int32
	g := gate{allowed: undecided, ask: func(context.Context, string) error { asked.Add(1); return nil }}
	if g.admit(t.Context(), "early.localhost:1") == nil {
		t.Error("a connection of no command is admitted")
	}
	ended := g.begin()
	for port := range maxQuestions + 1 {
		if err := g.admit(t.Context(), fmt.Sprint("a.localhost:", port)); (err == nil) != (port < maxQuestions) {
			t.Errorf("connection %d: %v", port, err)
		}
	}
	if refusals := ended(); asked.Load() != maxQuestions || len(refusals) != 1 {
		t.Errorf("%d questions, and the refusals %q", asked.Load(), refusals)
	}
}

func TestAQuestionEndsWithItsCommand(t *testing.T) {
	var ended func() []string
	g := gate{allowed: undecided, ask: func(ctx context.Context, _ string) error {
		ended()
		<-ctx.Done()
		return ctx.Err()
	}}
	ended = g.begin()
	if g.admit(t.Context(), "a.localhost:1") == nil {
		t.Error("the connection is admitted without an answer")
	}
}
