package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/login"
)

// setStdin gives the program a file of this many zero bytes, and then end.
func setStdin(t *testing.T, size int64, end string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stdin"))
	if err != nil {
		t.Fatal(err)
	}
	usual := os.Stdin
	t.Cleanup(func() { os.Stdin, _ = usual, file.Close() })
	os.Stdin = file
	if _, err := file.WriteAt([]byte(end), size); err != nil {
		t.Fatal(err)
	}
}

// Limit: Terminal | a prompt on stdin | 64 MiB, also as JSON
func TestLimitOfAPromptOnStdin(t *testing.T) {
	for size, fits := range map[int64]bool{64 << 20: true, 64<<20 + 1: false} {
		setStdin(t, size-1, "x")
		_, err := readPrompt(t.Context())
		if _, isUsage := errors.AsType[usageError](err); isUsage == fits || fits && err != nil {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// Limit: Terminal | words in a search; sessions that it shows | 100; 50
func TestASearchShowsFiftySessions(t *testing.T) {
	search, _, err := rootCommand(func() {}).Find([]string{"sessions", "search"})
	if err != nil {
		t.Fatal(err)
	}
	if got := search.Flag("limit").DefValue; got != "50" {
		t.Errorf("it shows %s", got)
	}
}

// Limit: Log-in | the wait for the browser; a pasted line | 10 minutes; 64 KiB
func TestLimitsOfALogin(t *testing.T) {
	for size, fits := range map[int64]bool{64 << 10: true, 64<<10 + 1: false} {
		setStdin(t, size-1, "\n")
		if _, err := newLineReader().next(t.Context()); (err == nil) != fits {
			t.Errorf("a line of %d bytes: %v", size, err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := inBrowser(t.Context(), nil, func(ctx context.Context, _ login.User) error {
			<-ctx.Done()
			return context.Cause(ctx)
		})
		if took := time.Since(began); took != 10*time.Minute {
			t.Errorf("after %v: %v", took, err)
		}
	})
}
