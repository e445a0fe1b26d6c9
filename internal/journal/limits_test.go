package journal_test

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/journaltest"
	"github.com/belay/belay/session"
)

// Limit: Model | an event; a whole streamed answer | 64 MiB; 256 MiB
func TestAStreamDoesNotOutrunTheDisk(t *testing.T) {
	j, _ := journaltest.New(t)
	before := j.Log().Stored()
	for n := range 4 {
		j.Stream(t.Context(), session.Text{Text: strings.Repeat("x", 1<<20)})
		if stored := j.Log().Stored() - before; stored <= n {
			t.Fatalf("%d of %d MiB are on disk", stored, n+1)
		}
	}
}
