package frontend

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/session"
)

// Limit: A host's client | output that it has not read | 16 MiB
func TestLimitOfWhatARemoteClientHasNotRead(t *testing.T) {
	for size, fits := range map[int]bool{16<<20 - 1<<10: true, 16 << 20: false} { // each item counts a little more than its text
		dropped := false
		a := newAttachment(Frontend{Remote: true, TooSlow: func() { dropped = true }})
		a.add(journal.Item{Record: session.Record{Event: session.Text{Text: strings.Repeat("x", size)}}})
		a.add(journal.Item{})
		if a.detach(); dropped == fits {
			t.Errorf("%d bytes behind: dropped is %t", size, dropped)
		}
	}
}
