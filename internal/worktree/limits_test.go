//go:build unix

package worktree

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func makeSparse(t *testing.T, path string, size int64) {
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, size))
}

// Limit: Worktree | uncommitted files, at its start or in one of belay's commits | 20,000 files, 1 GiB
func TestLimitsOfUncommittedFiles(t *testing.T) {
	dir := opened(t, "true").Origin
	repo, err := openRepo(t.Context(), dir)
	must(t, err)
	expect := func(what string, fits bool) {
		if _, err := listChanges(t.Context(), repo, t.TempDir(), isEnv); (err == nil) != fits {
			t.Errorf("%s: %v", what, err)
		}
	}
	makeSparse(t, filepath.Join(dir, "large"), 1<<30+1)
	expect("a byte too many", false)
	makeSparse(t, filepath.Join(dir, "large"), 1<<30)
	for n := range 19_999 {
		must(t, os.WriteFile(filepath.Join(dir, strconv.Itoa(n)), nil, 0o600))
	}
	expect("at both limits", true)
	makeSparse(t, filepath.Join(dir, "last"), 0)
	expect("a file too many", false)
}

// Limit: Worktree | what `.worktreeinclude` names; that file | 20,000 files, 1 GiB; 1 MiB
func TestLimitsOfIncludedFiles(t *testing.T) {
	tree := opened(t, "true")
	makeSparse(t, filepath.Join(tree.Origin, "large"), 1<<30)
	names := append(slices.Repeat([]string{"missing"}, 19_999), "large")
	must(t, tree.checkIncludedSize(names))
	if tree.checkIncludedSize(append(names, "missing")) == nil || tree.checkIncludedSize([]string{"large", "a"}) == nil {
		t.Error("too many files, or too many bytes, pass")
	}
	repo, err := openRepo(t.Context(), tree.Origin)
	must(t, err)
	for size, fits := range map[int]bool{1 << 20: true, 1<<20 + 1: false} {
		must(t, os.WriteFile(filepath.Join(tree.Origin, includeFile), bytes.Repeat([]byte("#"), size), 0o600))
		if _, err := tree.listIncluded(t.Context(), repo); (err == nil) != fits {
			t.Errorf("a list of %d bytes: %v", size, err)
		}
	}
}

// Limit: Worktree | files in each list of a report | 100
func TestLimitOfAReportsList(t *testing.T) {
	for count, want := range map[int]string{100: "0", 101: "and 1 more"} {
		if lines := list(make([]int, count), strconv.Itoa); lines[len(lines)-1] != want {
			t.Errorf("%d files end in %q", count, lines[len(lines)-1])
		}
	}
}

// Limit: Worktree | making it, committing its work, preparing a merge | 5 minutes each
func TestLimitOfTimeToMakeAWorktree(t *testing.T) {
	dir := opened(t, "echo new > new").Origin
	for takes, fits := range map[time.Duration]bool{5*time.Minute - 1: true, 5*time.Minute + 1: false} {
		synctest.Test(t, func(t *testing.T) {
			end := time.Now().Add(takes)
			_, err := Prepare(t.Context(), dir, t.TempDir(), "slow", func(string) bool {
				time.Sleep(time.Until(end))
				return false
			})
			if (err == nil) != fits {
				t.Errorf("after %v: %v", takes, err)
			}
		})
	}
}

// Limit: Worktree | warnings under a command's output | 5
func TestLimitOfWarnings(t *testing.T) {
	tree := opened(t, "true")
	var folders []string
	for n := range 6 {
		folders = append(folders, filepath.Join(tree.Origin, fmt.Sprint("only", n)))
		must(t, os.Mkdir(folders[n], 0o700))
	}
	if got := redirect(tree, "PATH="+strings.Join(folders, ":")).Warnings; len(got) != 5 {
		t.Errorf("the warnings are %q", got)
	}
}
