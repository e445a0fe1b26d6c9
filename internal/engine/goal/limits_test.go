package goal

import (
	"strings"
	"testing"
)

// Limit: Model | a goal's check; `--cost` | 16 KiB; $1,000,000
func TestLimitOfACheck(t *testing.T) {
	for size, fits := range map[int]bool{16 << 10: true, 16<<10 + 1: false} {
		if _, err := New("do it", strings.Repeat("x", size)); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
