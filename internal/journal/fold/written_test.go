package fold_test

import (
	"testing"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

func TestWritesOfOlderReleasesAreNotTracked(t *testing.T) {
	var state fold.State
	for _, write := range []session.FileChanged{
		{Path: "/old", After: "1"},
		{Path: "/new", After: "2", Tracked: true},
		{Path: "/both", After: "3", Tracked: true},
		{Path: "/both", After: "4"},
	} {
		state.Apply(session.Record{Event: write})
	}
	if len(state.Written) != 1 || state.Written[0].Path != "/new" {
		t.Errorf("got %+v, want only /new", state.Written)
	}
}
