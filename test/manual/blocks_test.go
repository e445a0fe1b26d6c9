package manual

import (
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

var goBlock = regexp.MustCompile("(?ms)^ *```(?:go|golang)\\b[^\n]*\n(.*?)\n *```")

func TestGoBlocksAreRun(t *testing.T) {
	programs := runPrograms(t)
	count := 0
	for _, page := range glob(t, "README.md", "docs/*.md") {
		for _, match := range goBlock.FindAllStringSubmatch(read(t, page), -1) {
			count++
			if !slices.ContainsFunc(programs, func(source string) bool { return hasLines(source, match[1]) }) {
				t.Errorf("%s has a Go block that is not the text of an Example or of examples/embed:\n%s", page, match[1])
			}
		}
	}
	if count == 0 {
		t.Error("found no Go block")
	}
}

// runPrograms returns the sources that the tests run. TestEmbeddingExample runs the first.
func runPrograms(t *testing.T) []string {
	sources := []string{read(t, root+"/examples/embed/main.go")}
	for _, path := range glob(t, "*/example*_test.go", "test/manual/example*_test.go") {
		source := read(t, path)
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range doc.Examples(file) {
			if example.Output == "" && !example.EmptyOutput {
				t.Errorf("%s: Example%s has no Output comment, so it is never run", path, example.Name)
			}
		}
		sources = append(sources, source)
	}
	return sources
}

// hasLines reports whether block is a run of source's lines, apart from their common indentation.
func hasLines(source, block string) bool {
	lines, want := strings.Split(source, "\n"), dedent(strings.Split(block, "\n"))
	for start := 0; start+len(want) <= len(lines); start++ {
		if slices.Equal(dedent(lines[start:start+len(want)]), want) {
			return true
		}
	}
	return false
}

// dedent takes the first line's indentation off every line.
func dedent(lines []string) []string {
	indent := strings.TrimSuffix(lines[0], strings.TrimLeft(lines[0], " \t"))
	plain := make([]string, len(lines))
	for i, line := range lines {
		plain[i] = strings.TrimPrefix(line, indent)
	}
	return plain
}

func glob(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, matches...)
	}
	return paths
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
