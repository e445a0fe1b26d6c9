package runner

import (
	"fmt"
	"testing"
)

func TestMatcherFindsEachLineOnceHoweverItIsCut(t *testing.T) {
	const output = "not ready\n\x1b[1mready\x1b[0m 1\r\n50%\rready 2\nready 3"
	for size := 1; size <= len(output); size++ {
		m, err := NewMatcher(`^ready \d$`, 100)
		if err != nil {
			t.Fatal(err)
		}
		for rest := output; rest != ""; rest = rest[min(size, len(rest)):] {
			m.Search([]byte(rest[:min(size, len(rest))]))
		}
		var offsets []int64
		for _, match := range m.Matches() {
			offsets = append(offsets, match.Offset)
		}
		if got := fmt.Sprint(offsets); got != "[110 131 139]" {
			t.Errorf("in pieces of %d, the lines start at %s", size, got)
		}
	}
}
