package manual

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link = regexp.MustCompile(`\[([^]]*)\]\([^)]*\)`)
	// In Go, only the comment of a test counts.
	goTestComment = regexp.MustCompile(`(?m)^(//.*\n)+func Test`)
	limitLine     = regexp.MustCompile(`(?m)^(?://|#) Limit: (.*)$`)
)

func TestEachLimitHasATest(t *testing.T) {
	rows, tested := limitRows(t), testedLimits(t)
	for _, row := range rows {
		if tested[row] == "" {
			t.Errorf("a row of docs/limits.md has no test. Write one, below this line:\n// Limit: %s", row)
		}
	}
	for row, file := range tested {
		if !slices.Contains(rows, row) {
			t.Errorf("%s names a row that docs/limits.md does not have: %s", file, row)
		}
	}
}

// limitRows returns the first three cells of each row, without links.
func limitRows(t *testing.T) (rows []string) {
	_, table, _ := strings.Cut(link.ReplaceAllString(read(t, root+"/docs/limits.md"), "$1"), "--- |")
	from := ""
	for _, line := range strings.Split(table, "\n")[1:] {
		if cells := strings.Split(line, "|"); len(cells) > 4 {
			from = cmp.Or(strings.TrimSpace(cells[1]), from)
			rows = append(rows, from+" | "+strings.TrimSpace(cells[2])+" | "+strings.TrimSpace(cells[3]))
		}
	}
	return rows
}

// testedLimits returns a file for each row that a test or a scenario names.
func testedLimits(t *testing.T) map[string]string {
	tested := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var text string
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case strings.HasSuffix(path, "_test.go"):
			text = strings.Join(goTestComment.FindAllString(read(t, path), -1), "\n")
		case strings.HasSuffix(path, ".txtar"):
			text = read(t, path)
		}
		for _, match := range limitLine.FindAllStringSubmatch(text, -1) {
			tested[strings.TrimSpace(match[1])] = path
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return tested
}
