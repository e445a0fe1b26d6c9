package fold

import (
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

// Limit: Model | a text or thought, when the model reads it again | 8 MiB
func TestLimitOfABlock(t *testing.T) {
	for last, isCut := range map[string]bool{"": false, "y": true} {
		var h History
		for _, e := range []session.Event{session.Text{Text: strings.Repeat("x", 8<<20)}, session.Text{Text: last}, session.Mark{}} {
			h.Apply(e)
		}
		if rest := h.reply[0].Text[8<<20:]; strings.Contains(rest, "left out") != isCut || strings.HasPrefix(rest, "y") {
			t.Errorf("with %q it ends in %q", last, rest)
		}
	}
}
