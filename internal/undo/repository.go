package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// A repoHistory is what some turns have done in one repository's git folder.
type repoHistory struct {
	top string
	// name is how the user knows the repository: empty for the session's own.
	name    string
	folders []string
	objects []lostObjects
	refs    []refsStep
	files   pathSteps
	// ranGit holds the orders of the commands that name git.
	ranGit []int

	// wrecked is set if the git folder was removed, damaged or made anew. Its files then go
	// back like any others. Otherwise git itself is asked to put back what has gone.
	wrecked bool
	move    *move
}

type lostObjects struct {
	change   checkpoint.Change
	contents *checkpoint.Reader
}

// A refsStep is a change of a repository's refs. Either list is nil if git could not read it.
type refsStep struct {
	before, after *checkpoint.RefList
	order         int
	// isSure is false if someone else may have made it.
	isSure bool
}

func (h *repoHistory) add(c checkpoint.Change, s step, contents *checkpoint.Reader, ranGit bool) {
	read := func(e checkpoint.Entry) *checkpoint.RefList {
		if list, err := contents.Refs(e); err == nil {
			return &list
		}
		return nil
	}
	if ranGit && !slices.Contains(h.ranGit, s.order) {
		h.ranGit = append(h.ranGit, s.order)
	}
	switch c.Before.Kind {
	case checkpoint.Objects:
		h.objects = append(h.objects, lostObjects{c, contents})
	case checkpoint.Refs:
		h.refs = append(h.refs, refsStep{read(c.Before), read(c.After), s.order, c.Doubt == ""})
	default:
		h.files[string(c.Path)] = append(h.files[string(c.Path)], s)
	}
}

// reposOf returns the repositories that are in these folders or hold one, the innermost first.
func (h *history) reposOf(folders []string) (repos []*repoHistory) {
	for _, top := range slices.Backward(slices.Sorted(maps.Keys(h.repos))) {
		repo := h.repos[top]
		if slices.ContainsFunc(folders, func(dir string) bool { return paths.Within(dir, top) || paths.Within(top, dir) }) {
			if repo.folders = folders; !paths.Within(top, folders[0]) {
				repo.name = relative(folders[0], top)
			}
			repos = append(repos, repo)
		}
	}
	return repos
}

// in says which repository a line is about, if that is not the session's own.
func (h *repoHistory) in(line string) string {
	if h.name == "" {
		return line
	}
	return "In " + h.name + ": " + line
}

// isNew reports whether the turns have made the repository.
func (h *repoHistory) isNew() bool {
	steps := h.files[filepath.Join(h.top, ".git")]
	return len(steps) > 0 && steps[0].before.Kind == checkpoint.Absent
}

// prepare puts lost objects back, which removes nothing, so that git can answer. Then it
// tells the planner what the repository means for the files. It fails only on a full disk.
func (h *repoHistory) prepare(ctx context.Context, steps pathSteps, p *planner, report *Report) error {
	if !h.isNew() {
		if err := h.restoreObjects(report); err != nil {
			return err
		}
		h.wrecked = h.isWrecked(ctx)
	}
	for path, own := range h.files {
		if h.wrecked { // half a git folder is of no use to anyone, whoever may have done it
			for i := range own {
				own[i].doubt = ""
			}
		}
		if h.wrecked || !h.isNew() && h.isUsersOwn(path) {
			steps[path], p.gitFiles[path] = own, true
		}
	}
	if !h.wrecked {
		if h.move = h.readMove(ctx); h.move != nil {
			p.moves = append(p.moves, h.move)
		}
	}
	return nil
}

func (h *repoHistory) restoreObjects(report *Report) error {
	total := 0
	var failed error
	for _, lost := range h.objects {
		if folder := string(lost.change.Path); paths.Resolve(folder) != folder {
			continue // a link stands in its place
		}
		count, err := lost.contents.RestoreObjects(lost.change)
		if isDiskFull(err) {
			return cause(err)
		}
		total, failed = total+count, cmp.Or(failed, err)
	}
	if failed != nil {
		report.Remains = append(report.Remains, h.in(fmt.Sprintf("Not all of git's objects could be put back: %v", cause(failed))))
	} else if total > 0 {
		report.Restored = append(report.Restored, h.in("Restored: git's objects"))
	}
	return nil
}

func (h *repoHistory) isWrecked(ctx context.Context) bool {
	if slices.ContainsFunc(h.refs, func(s refsStep) bool { return s.before != nil && (s.after == nil || s.after.Made != s.before.Made) }) {
		return true
	}
	if len(h.files) == 0 {
		return false
	}
	_, err := checkpoint.Git(h.top).Run(ctx, "ls-files", "--unmerged") // it reads the whole index
	return err != nil && ctx.Err() == nil
}

// isUsersOwn reports whether a file in a sound git folder goes back like any other. Most
// there are git's to keep, and would no longer fit the rest.
func (h *repoHistory) isUsersOwn(path string) bool {
	_, name, _ := strings.Cut(filepath.ToSlash(path), ".git/")
	if name == "hooks" || strings.HasPrefix(name, "hooks/") || name == "info/exclude" {
		return true
	}
	if !h.isDeleted(path) {
		return false
	}
	if strings.HasPrefix(name, "modules/") { // all of a submodule's git folder
		for dir := path; filepath.Base(dir) != ".git" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if h.isDeleted(filepath.Join(dir, "HEAD")) {
				return true
			}
		}
	}
	return name == "config" || name == "index" || strings.HasPrefix(name, "logs/") && name != "logs/refs/stash"
}

func (h *repoHistory) isDeleted(path string) bool {
	steps := h.files[path]
	return len(steps) > 0 && steps[0].before.Kind != checkpoint.Absent && steps[len(steps)-1].after.Kind == checkpoint.Absent
}

// finish comes after the files are back.
func (h *repoHistory) finish(ctx context.Context, all []*restoration, report *Report) {
	switch {
	case h.isNew():
		report.Remains = append(report.Remains, fmt.Sprintf("The turn made a git repository in %s. It stays, with the files that it has committed.", cmp.Or(h.name, "this folder")))
	case h.wrecked:
		report.Restored = append(report.Restored, h.in("Restored: git's history, branches and stash"))
	default:
		fixer := refFixer{repoHistory: h, ctx: ctx, report: report}
		fixer.restoreRefs()
		fixer.restoreIndex()
		if h.move != nil {
			for _, line := range h.move.describe(all) {
				report.Remains = append(report.Remains, h.in(line))
			}
		}
	}
}
