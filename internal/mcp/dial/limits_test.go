package dial

import (
	"strings"
	"testing"
)

// Limit: MCP server | a message | 64 MiB, 10,000 levels deep
func TestLimitsOfALine(t *testing.T) {
	for name, c := range map[string]struct {
		before int // bytes of the line that have been read
		text   string
		fits   bool
	}{
		"64 MiB": {64<<20 - 1, "x", true}, "a byte more": {64 << 20, "x", false},
		"10,000 levels": {0, "{" + strings.Repeat("[", 9999), true}, "a level more": {0, "{" + strings.Repeat("[", 10_000), false},
	} {
		guard := &lineGuard{Reader: strings.NewReader(c.text), column: c.before, end: func() {}}
		if _, err := guard.Read(make([]byte, len(c.text))); (err == nil) != c.fits {
			t.Errorf("%s: %v", name, err)
		}
	}
}
