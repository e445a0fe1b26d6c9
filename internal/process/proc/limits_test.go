package proc

import (
	"strings"
	"testing"
)

// Limit: MCP server | stderr in an error | the last 2 KiB
func TestLimitOfATail(t *testing.T) {
	var tail Tail
	want := strings.Repeat("x", 2<<10)
	_, _ = tail.Write([]byte("y" + want))
	if got := tail.String(); got != want {
		t.Errorf("it keeps %d bytes", len(got))
	}
}
