package runner

import (
	"bytes"
	"strings"
	"testing"
)

// Limit: Model | a line that `wake_on` searches | 64 KiB
func TestLimitOfAWatchedLine(t *testing.T) {
	for size, want := range map[int]int{64 << 10: 1, 64<<10 + 1: 0} {
		m, _ := NewMatcher("^a.*z", 0)
		m.Search(bytes.Repeat([]byte("a"), size))
		m.Search([]byte("z\n"))
		if got := len(m.Matches()); got != want {
			t.Errorf("after %d bytes: %d matches", size, got)
		}
	}
}

// Limit: Command or job | its log | the first 16 MiB and the last 32 KiB
func TestLimitOfALog(t *testing.T) {
	const kept = 16<<20 + 32<<10
	for size, fits := range map[int]bool{kept: true, kept + 1: false} {
		r := Attach(t.TempDir())
		out := newRecorder(r.LogPath(), "")
		_, _ = out.Write(bytes.Repeat([]byte("#"), size))
		_ = out.log.Close()
		if got := r.Output(out.status(), MaxLog); strings.Count(got, "#") != kept || (len(got) == kept) != fits {
			t.Errorf("of %d bytes, the log has %d", size, len(got))
		}
	}
}
