package calls

import (
	"strings"
	"testing"

	"github.com/belay/belay/session"
)

// Limit: MCP server | progress | a message of 1 KiB, output of 4 KiB
func TestLimitsOfProgress(t *testing.T) {
	for _, extra := range []int{0, 1} {
		p := SanitizeProgress(session.Progress{Message: strings.Repeat("m", 1<<10+extra), Output: strings.Repeat("o", 4<<10+extra-1) + "\n"})
		if len(p.Message) != 1<<10 || len(p.Output) != 4<<10 {
			t.Errorf("%d past the limits: %d and %d bytes", extra, len(p.Message), len(p.Output))
		}
	}
}
