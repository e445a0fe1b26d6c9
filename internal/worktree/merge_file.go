package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// threeWays are the versions of a file that are to be merged.
type threeWays struct {
	base, ours, theirs entry
	// mayUnite allows the attribute merge=union, which keeps both sides' lines in place of a conflict.
	mayUnite bool
}

// pick returns the side that has changed. It fails if both have, in different ways.
func pick[T comparable](base, ours, theirs T) (_ T, ok bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// mergeEntries returns the merged file, or why there is none.
func (p *plan) mergeEntries(ctx context.Context, name string, v threeWays) (merged entry, conflict string, err error) {
	if merged, ok := pick(v.base, v.ours, v.theirs); ok {
		return merged, "", nil
	}
	switch {
	case !v.ours.exists():
		return merged, "it is deleted in your files, and the branch changes it", nil
	case !v.theirs.exists():
		return merged, "it is changed in your files, and the branch deletes it", nil
	case !v.base.exists():
		return merged, "the branch adds it, and you have another file of that name", nil
	case !v.base.isFile() || !v.ours.isFile() || !v.theirs.isFile():
		return merged, "both sides change it, and it is a symbolic link on one", nil
	}
	merged.mode, _ = pick(v.base.mode, v.ours.mode, v.theirs.mode) // a file has one of two modes
	id, ok := pick(v.base.id, v.ours.id, v.theirs.id)
	if !ok {
		id, conflict, err = p.mergeLines(ctx, name, v)
	}
	merged.id = id
	return merged, conflict, err
}

// mergeLines uses git merge-file, which runs no merge driver. It merges a file under a filter as the user
// sees it, since the stored form may have no lines.
func (p *plan) mergeLines(ctx context.Context, name string, v threeWays) (id, conflict string, err error) {
	const binary = "both sides change it, and git does not merge it as text"
	attribute, err := p.repo.Feed(ctx, terminated([]string{name}), "check-attr", "-z", "--stdin", "merge")
	if err != nil {
		return "", "", err
	}
	driver := strings.Split(attribute, "\x00")[2] // after the path and the attribute's name
	if driver == "unset" || driver == "binary" {
		return "", binary, nil
	}
	repo, filter := p.staging, p.filters[name]
	read, store := []string{"cat-file", "blob"}, "--no-filters"
	if filter != noFilter {
		repo, read, store = forCheckout(ctx, repo, filter), []string{"cat-file", "--filters", "--path=" + name}, "--path="+name
	}
	var files []string
	for i, e := range []entry{v.ours, v.base, v.theirs} {
		files = append(files, filepath.Join(p.scratch, fmt.Sprint("side", i)))
		if err := repo.RunInto(ctx, files[i], append(read, e.id)...); err != nil && filter != noFilter && ctx.Err() == nil {
			return "", cannotFilter(filter), nil
		} else if err != nil {
			return "", "", err
		}
		if isBinary(files[i]) {
			return "", binary, nil
		}
	}
	args := []string{"merge-file", "--quiet"}
	if driver == "union" && v.mayUnite {
		args = append(args, "--union")
	}
	_, err = repo.Run(ctx, append(args, files...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() < 128 { // it counts the conflicts
		return "", "both sides change the same lines", nil
	} else if err != nil {
		return "", "", err
	}
	if filter != noFilter {
		repo = requireFilter(repo, filter)
	}
	id, err = repo.Run(ctx, "hash-object", "-w", store, files[0])
	return id, "", err
}

// isBinary decides as git does, for which UTF-16 is binary too.
func isBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false // git meets the same error
	}
	defer file.Close()
	start := make([]byte, 8000)
	n, _ := file.Read(start)
	return strings.Contains(string(start[:n]), "\x00")
}
