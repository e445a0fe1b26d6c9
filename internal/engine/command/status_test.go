package command

import (
	"testing"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

func TestStatusTellsTheShareOfTheCache(t *testing.T) {
	var state fold.State
	for _, e := range []session.Event{
		session.StepEnd{Usage: session.Usage{Input: 100, CacheWrite: 900, Output: 5000}},
		session.SideRequest{Purpose: fold.KeepAlive, Usage: session.Usage{CacheRead: 900}, Cost: 0.02},
		session.StepEnd{Usage: session.Usage{Input: 100, CacheRead: 900}},
	} {
		state.Apply(session.Record{Event: e})
	}
	const want = "\n- Cache: 45% of the input came from the cache; keeping it alive through waits took $0.02 of the cost"
	if got := describeCache(state.Cache); got != want {
		t.Errorf("%q", got)
	}
}
