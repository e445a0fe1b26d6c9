package coding

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// A readingHost is a host with just enough for tools that read from disk.
type readingHost struct {
	Session
	root string
}

func (r readingHost) Policy() permission.Policy {
	return permission.Policy{Mode: permission.ModeAsk, Roots: []string{r.root}}
}

// BenchmarkGrep times the whole tool, permissions included.
func BenchmarkGrep(b *testing.B) {
	goroot, err := exec.CommandContext(b.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	dir := paths.Resolve(filepath.Join(strings.TrimSpace(string(goroot)), "src"))
	w := New(Options{Dir: dir, Session: readingHost{root: dir}, Project: &undo.Project{}})
	for _, c := range [][2]string{
		{"literal", "ErrShortWrite"},
		{"regex", `func \(\w+ \*\w+\) ReadFrom\(`},
		{"folded", "(?i)errshortwrite"},
		{"alternatives", "ErrShortWrite|ErrNoProgress|ErrTooLarge"},
		{"classes", `[A-Z]{9}[0-9]{4}[a-z]`},
	} {
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				if result, err := w.searcher.grep(b.Context(), w.searcher.names.file(""), grepInput{Pattern: c[1], Limit: maxLines}); err != nil || strings.Contains(session.TextOf(result.Content), "[Cut here") {
					b.Fatalf("the search did not reach the end: %v", err)
				}
			}
		})
	}
}

func BenchmarkReadHugeFile(b *testing.B) {
	const lineSize, lines = 64, 1 << 24
	dir := paths.Resolve(b.TempDir())
	file, err := os.Create(filepath.Join(dir, "huge"))
	block := bytes.Repeat([]byte(strings.Repeat("x", lineSize-1)+"\n"), 1<<14)
	for size := 0; size < lineSize*lines && err == nil; size += len(block) {
		_, err = file.Write(block)
	}
	if err != nil || file.Close() != nil {
		b.Fatalf("write the file: %v", err)
	}
	w := New(Options{Dir: dir, Session: readingHost{root: dir}, Project: &undo.Project{}})
	for _, offset := range []int{1, lines - 99} {
		b.Run(fmt.Sprint("from line ", offset), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if result, err := w.reader.read(b.Context(), w.reader.names.file("huge"), readInput{Offset: offset, Limit: 100}); err != nil || len(session.TextOf(result.Content)) < 100*lineSize {
					b.Fatalf("the lines are missing: %v", err)
				}
			}
		})
	}
}
