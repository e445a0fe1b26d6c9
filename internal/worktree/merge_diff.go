package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
)

// An entry is what git holds for a path. The zero value is a path that is absent.
type entry struct{ mode, id string }

// These are the modes of an entry.
const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSubmodule  = "160000"
)

func newEntry(mode, id string) entry {
	if mode == "000000" {
		return entry{}
	}
	return entry{mode, id}
}

func (e entry) exists() bool { return e != entry{} }

func (e entry) isFile() bool { return e.mode == modeFile || e.mode == modeExecutable }

// A difference is one path's between two trees.
type difference struct{ from, to entry }

// A rename is a file that git finds under another name.
type rename struct{ from, to string }

func diffCommits(ctx context.Context, repo git.Repo, from, to string) (map[string]difference, error) {
	out, err := repo.Run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--")
	if err != nil {
		return nil, err
	}
	differences := map[string]difference{}
	for pair := range slices.Chunk(git.Fields(out), 2) {
		about := strings.Fields(strings.TrimPrefix(pair[0], ":")) // two modes, two IDs and a letter
		differences[pair[1]] = difference{newEntry(about[0], about[2]), newEntry(about[1], about[3])}
	}
	return differences, nil
}

// findRenames runs diff-tree or diff-index with these further arguments.
func findRenames(ctx context.Context, repo git.Repo, command string, args ...string) (renames []rename, err error) {
	out, err := repo.Run(ctx, slices.Concat([]string{command, "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status"}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	for fields := range slices.Chunk(git.Fields(out), 3) {
		renames = append(renames, rename{fields[1], fields[2]})
	}
	return renames, nil
}

// fillIndex makes these the only entries of the repository's index, which must be a scratch one.
func fillIndex(ctx context.Context, staging git.Repo, entries map[string]entry) error {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if e := entries[name]; e.exists() {
			lines = append(lines, fmt.Sprintf("%s %s\t%s", e.mode, e.id, name))
		}
	}
	if _, err := staging.Run(ctx, "read-tree", "--empty"); err != nil {
		return err
	}
	_, err := staging.Feed(ctx, terminated(lines), "update-index", "-z", "--index-info")
	return err
}

func readIndex(ctx context.Context, staging git.Repo) (map[string]entry, error) {
	out, err := staging.Run(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for _, line := range git.Fields(out) {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		entries[name] = entry{fields[0], fields[1]}
	}
	return entries, nil
}
