package chat

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/ui/view"
)

// endlessFiles lists files without end, until its context ends, with a pause before each.
type endlessFiles struct {
	Sessions
	pause time.Duration
}

func (e endlessFiles) Files(ctx context.Context, dir string) (iter.Seq[string], error) {
	return func(yield func(string) bool) {
		for (e.pause == 0 || lifetime.Sleep(ctx, e.pause)) && yield(dir+"/a") {
		}
	}, nil
}

// Limit: Terminal | files that the chat's `@` lists | 500,000, or 3 s of listing
func TestLimitsOfTheListOfFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for pause, want := range map[time.Duration]int{0: 500_000, 99 * time.Millisecond: 30} {
			if got := len(listFiles(t.Context(), endlessFiles{pause: pause}, "/p")().(fileList)); got != want {
				t.Errorf("with pauses of %v, %d files are listed", pause, got)
			}
		}
	})
}

// Limit: Terminal | mentions in a chat's message | 100, with 100 KiB of text
func TestLimitOfMentions(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := len(findMentions(strings.Repeat("@a ", 101), dir)); got != 100 {
		t.Errorf("%d mentions count", got)
	}
}

// Limit: Terminal | outputs that Ctrl-O shows | 100 commands; 1 MiB of each end
func TestLimitOfOutputs(t *testing.T) {
	var o outputs
	var cards []*view.Card
	for n := range 101 {
		cards = append(cards, new(view.Card))
		o.add(cards[n])
	}
	if !slices.Equal(o.cards, cards[1:]) {
		t.Errorf("it keeps %d, or not the newest", len(o.cards))
	}
}
