package plaintext_test

import (
	"testing"

	"github.com/belay/belay/internal/plaintext"
)

func TestNoCharacterIsSplit(t *testing.T) {
	const text = "é世é"
	for _, c := range []struct {
		n          int
		head, tail string
	}{{0, "", ""}, {1, "", ""}, {2, "é", "é"}, {4, "é", "é"}, {5, "é世", "世é"}, {7, text, text}, {9, text, text}} {
		if got := plaintext.Head(text, c.n); got != c.head {
			t.Errorf("Head(%d) is %q, want %q", c.n, got, c.head)
		}
		if got := plaintext.Tail(text, c.n); got != c.tail {
			t.Errorf("Tail(%d) is %q, want %q", c.n, got, c.tail)
		}
		if got := plaintext.Boundary([]byte(text), c.n); got != len(c.head) {
			t.Errorf("Boundary(%d) is %d, want %d", c.n, got, len(c.head))
		}
	}
}

func TestLineCountsCharacters(t *testing.T) {
	for text, want := range map[string]string{" é\n\t世界 ": "é 世界", "é 世界!": "é 世…", "": ""} {
		if got := plaintext.Line(text, 4); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
