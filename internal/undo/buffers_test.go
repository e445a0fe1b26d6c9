package undo

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestWhoChangedAFileDuringACommand(t *testing.T) {
	const s, forever = time.Second, time.Hour
	for name, tt := range map[string]struct {
		background          bool
		runs, changed, read time.Duration
		stale               bool
	}{
		"a quick command":          {false, 2 * s, s, 3 * s, true},
		"a slow one":               {false, 25 * s, s, 26 * s, true},
		"the end of a long one":    {false, 600 * s, 595 * s, 601 * s, true},
		"the user, after it":       {false, s, 2 * s, 3 * s, false},
		"the user, during a build": {false, 600 * s, 300 * s, 301 * s, false},
		"the user, under a server": {true, forever, 12 * s, 13 * s, false},
		"an editor has caught up":  {false, 2 * s, s, 13 * s, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var b buffers
			changed := time.Now().Add(tt.changed)
			defer time.AfterFunc(tt.runs, b.beginCommand(tt.background)).Stop()
			<-time.After(tt.read)
			if stale, unsaved := b.compare("file", "buffer", "disk", changed); stale != tt.stale || unsaved == tt.stale {
				t.Errorf("%s: the buffer is stale %v, unsaved %v", name, stale, unsaved)
			}
		})
	}
}
