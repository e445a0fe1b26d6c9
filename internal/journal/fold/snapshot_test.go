package fold_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/journal/journaltest"
)

// TestSnapshotLosesNothing compares every field, so that a new one which Save misses fails here.
func TestSnapshotLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := journaltest.Draw(t, true).Log
		var (
			state, loadedState     fold.State
			history, loadedHistory fold.History
		)
		cut := rapid.IntRange(0, len(log)).Draw(t, "cut")
		for _, r := range log[:cut] {
			state.Apply(r)
			history.Apply(r.Event)
		}
		history.DropEvents()
		data, err := fold.Save(&state, &history)
		if err = errors.Join(err, fold.Load(data, &loadedState, &loadedHistory)); err != nil {
			t.Fatal(err)
		}
		compare := func() {
			isPartial := func(p gocmp.Path) bool { return p.Last().String() == ".partial" }
			options := gocmp.Options{
				gocmp.Exporter(func(reflect.Type) bool { return true }),
				gocmp.FilterPath(func(p gocmp.Path) bool { return !isPartial(p) }, cmpopts.EquateEmpty()),
				// Text that is still growing may be in other pieces.
				gocmp.FilterPath(isPartial, gocmp.Transformer("text", fmt.Stringer.String)),
			}
			if diff := gocmp.Diff(&state, &loadedState, options) + gocmp.Diff(&history, &loadedHistory, options); diff != "" {
				t.Fatal(diff)
			}
		}
		compare()
		for _, r := range log[cut:] {
			state.Apply(r)
			history.Apply(r.Event)
			loadedState.Apply(r)
			loadedHistory.Apply(r.Event)
		}
		compare()
	})
}
