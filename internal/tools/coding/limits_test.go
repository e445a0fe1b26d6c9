package coding

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Limit: Model | replacements in an `edit`; files in a patch | 200; 100
func TestLimitOfReplacements(t *testing.T) {
	for count, fits := range map[int]bool{200: true, 201: false} {
		in := editInput{Edits: slices.Repeat([]replacement{{Old: new("a"), New: new("b")}}, count)}
		if _, err := in.replacements(); (err == nil) != fits {
			t.Errorf("%d replacements: %v", count, err)
		}
	}
}

// Limit: Model | `wake_on`; text typed into a command | 1,000 bytes; 4,000 bytes
func TestLimitOfWakeOn(t *testing.T) {
	for size, fits := range map[int]bool{1000: true, 1001: false} {
		if _, err := compileWakeOn(strings.Repeat("x", size)); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// Limit: Any tool | a result | 2,000 lines or 50 KiB
func TestLimitOfAResult(t *testing.T) {
	for text, fits := range map[string]bool{
		strings.Repeat("x\n", 2000): true, strings.Repeat("x\n", 2001): false,
		strings.Repeat("x", 50<<10): true, strings.Repeat("x", 50<<10+1): false,
	} {
		cutter := Cutter{t.TempDir()}
		got := session.TextOf(cutter.Cut("call", tool.Text(text)).Content)
		kept, _ := os.ReadFile(filepath.Join(cutter.folder, "call.txt"))
		if (got == text) != fits || !fits && string(kept) != text {
			t.Errorf("of %d bytes, the model gets %d and the file %d", len(text), len(got), len(kept))
		}
	}
}

// Limit: File | an image to read | 3,750 KiB
func TestLimitOfAnImage(t *testing.T) {
	const signature = "\x89PNG\r\n\x1a\n"
	dir := paths.Resolve(t.TempDir())
	path := filepath.Join(dir, "a.png")
	for size, fits := range map[int]bool{3750 << 10: true, 3750<<10 + 1: false} {
		if err := os.WriteFile(path, append([]byte(signature), make([]byte, size-len(signature))...), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readRaw(t.Context(), undo.File{Path: path, Real: path, Root: dir}, readInput{}, nil); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// printed returns the run of a command that has printed this many bytes.
func printed(t *testing.T, size int) (*runner.Run, runner.Status) {
	run, output := runner.Attach(t.TempDir()), bytes.Repeat([]byte("1234567\n"), size/8+1)[:size]
	if err := os.WriteFile(run.LogPath(), output, 0o600); err != nil {
		t.Fatal(err)
	}
	return run, runner.Status{Size: int64(size), Tail: output[max(size-32<<10, 0):], Exit: &runner.Exit{}}
}

// Limit: Terminal | outputs that Ctrl-O shows | 100 commands; 1 MiB of each end
func TestLimitOfARenderedOutput(t *testing.T) {
	for size, fits := range map[int]bool{2 << 20: true, 2<<20 + 8: false} {
		run, status := printed(t, size)
		if strings.Contains(renderOutput(run, status, 0), "left out") == fits {
			t.Errorf("%d bytes: want whole to be %t", size, fits)
		}
	}
}

// Limit: Command or job | output for the model, while it runs | 8 KiB at a time
func TestLimitOfAPieceOfOutput(t *testing.T) {
	for size, fits := range map[int]bool{8 << 10: true, 8<<10 + 2: false} {
		run, status := printed(t, size)
		if strings.Contains(shortOutput(run, status, 0, maxPiece), run.LogPath()) == fits {
			t.Errorf("%d bytes: want whole to be %t", size, fits)
		}
	}
}

// A fullSession allows everything.
type fullSession struct{ Session }

func (fullSession) Policy() permission.Policy {
	return permission.Policy{Mode: permission.ModeFull, Roots: []string{os.TempDir()}}
}

// Limit: Model | `wake_on`; text typed into a command | 1,000 bytes; 4,000 bytes
func TestLimitOfTypedText(t *testing.T) {
	task := session.Task{Handle: session.Handle{Source: ShellTool, Detail: []byte(`{"typing":[]}`)}}
	for size, fits := range map[int]bool{4000: true, 4001: false} {
		if _, err := (&Shell{session: fullSession{}}).Typing(task, strings.Repeat("x", size)); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}
