package jsonrpc

import (
	"strings"
	"testing"
)

// Limit: Editor | a message | 64 MiB, 10,000 levels deep
// Limit: Job client | a message | 64 MiB on stdio, 4 MiB on HTTP
func TestLargestMessage(t *testing.T) {
	const head = `{"jsonrpc":"2.0","id":1,"method":"m","params":`
	nested := func(levels int) string {
		return head + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
	}
	for name, c := range map[string]struct {
		line string
		fits bool
	}{
		"64 MiB":        {head + strings.Repeat(" ", 64<<20-len(head)-2) + "1}", true}, // TestReaderOutlivesAnyLine has one byte more
		"10,000 levels": {nested(10_000), true}, "10,001 levels": {nested(10_001), false},
	} {
		var faults []*Error
		for line := range Read(t.Context(), strings.NewReader(c.line+"\n")) {
			faults = append(faults, line.Fault)
		}
		if len(faults) != 1 || (faults[0] == nil) != c.fits {
			t.Errorf("%s: got %v", name, faults)
		}
	}
}
