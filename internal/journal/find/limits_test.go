package find

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/store"
)

// Limit: Terminal | words in a search; sessions that it shows | 100; 50
func TestLimitOfWords(t *testing.T) {
	state := t.TempDir()
	db, err := store.Open(t.Context(), state)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for words, fits := range map[int]bool{100: true, 101: false} {
		if _, _, err := Sessions(t.Context(), db, state, Query{Text: strings.Repeat("a ", words), Limit: 1}); (err == nil) != fits {
			t.Errorf("%d words: %v", words, err)
		}
	}
}
