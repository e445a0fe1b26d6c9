package permission

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

// A Worktree is a copy of a project in which a session or a subagent works apart from the project's own files.
// The zero value is none.
type Worktree struct {
	// Root is its top, and Origin that of the project.
	Root, Origin string
}

// Move returns the place in the worktree that matches one in the project. Other
// paths stay as they are.
func (w Worktree) Move(path string) string {
	if below, err := filepath.Rel(w.Origin, path); err == nil && filepath.IsLocal(below) && !paths.Within(w.Root, path) {
		return filepath.Join(w.Root, below)
	}
	return path
}

// withMoved adds to rules about paths in the project the same for the worktree.
func (w Worktree) withMoved(rules []Rule) []Rule {
	all := slices.Clone(rules)
	for _, r := range rules {
		if !r.isAboutPaths() || !filepath.IsAbs(r.pattern) && !strings.HasPrefix(r.pattern, "~/") {
			continue // a relative one starts at the new roots
		}
		for _, rest := range patternsBelow(r.globFrom(w.Origin), w.Origin) {
			all = append(all, Rule{kind: r.kind, pattern: escapeGlob(w.Root) + "/" + rest, origin: r.origin, sparesPrograms: r.sparesPrograms})
		}
	}
	return all
}

// patternsBelow returns what is left of an absolute pattern once it has matched dir.
// There may be several, since ** can match dir in part.
func patternsBelow(pattern, dir string) (rests []string) {
	if holds(pattern, dir) {
		return []string{"**"}
	}
	parts := strings.Split(pattern, "/")
	for i := range parts {
		if !glob(strings.Join(parts[:i+1], "/"), filepath.ToSlash(dir)) {
			continue
		}
		if parts[i] == "**" {
			rests = append(rests, strings.Join(parts[i:], "/"))
		} else {
			rests = append(rests, strings.Join(parts[i+1:], "/"))
		}
	}
	return rests
}

// In returns the policy of a session in a worktree. The rules hold there as they do in
// the project, whose own files it can only read.
func (p Policy) In(w Worktree) Policy {
	var roots []string
	for _, root := range p.Roots {
		if moved := w.Move(root); moved != root {
			roots = append(roots, moved)
		}
	}
	if len(roots) == 0 { // the parent has moved to another project since
		roots = []string{w.Root}
	}
	p.ParentRoots, p.Roots = slices.Concat(p.ParentRoots, p.Roots), roots
	p.Worktrees = append(slices.Clip(p.Worktrees), w)
	p.Allow, p.Deny, p.Ask = w.withMoved(p.Allow), w.withMoved(p.Deny), w.withMoved(p.Ask)
	return p
}

// Worktree returns the one that the session works in, if it does.
func (p Policy) Worktree() (w Worktree, ok bool) {
	if len(p.Worktrees) == 0 {
		return Worktree{}, false
	}
	return p.Worktrees[len(p.Worktrees)-1], true
}

// AllRoots returns the folders whose secrets and denied paths need protection.
func (p Policy) AllRoots() []string {
	if len(p.ParentRoots) == 0 {
		return p.Roots
	}
	return slices.Concat(p.Roots, p.ParentRoots)
}

// ReadOnlyFolders returns the folders that a session in a worktree must not change.
func (p Policy) ReadOnlyFolders() []string {
	folders := slices.Clone(p.ParentRoots)
	for _, w := range p.Worktrees {
		folders = append(folders, w.Origin)
	}
	return folders
}

func (p Policy) inWorktree(path string) bool {
	w, ok := p.Worktree()
	return ok && paths.Within(w.Root, path)
}

// BelongsToParent reports whether a path is one that a session in a worktree must not change.
func (p Policy) BelongsToParent(path string) bool {
	return p.mayBeWithin(p.ReadOnlyFolders(), path) && !p.inWorktree(path)
}

func (p Policy) errParents(path string) error {
	return fmt.Errorf("%s is in the original checkout, and you work in a worktree; change the files in %s", path, p.Roots[0])
}

// Private reports whether a file may hold secrets, is belay's own or must not be read,
// whatever the mode and the grants.
func (p Policy) Private(path string) bool {
	p.Mode, p.Allow, p.Readable = ModeAsk, nil, nil
	var v Verdict
	p.judgeProtected(&v, tool.Read, resolvedPath{path, paths.Resolve(path)})
	return !v.Free()
}

// MayCopy reports whether a file of the project may be copied into a worktree. A .env file may, since its
// name protects it there too. A file that a rule denies reading may not, nor one that only its place protects.
func (p Policy) MayCopy(path string) bool {
	at := resolvedPath{path, paths.Resolve(path)}
	why := p.sensitive(tool.Read, at)
	return !p.deniesPath(new(Verdict), tool.Read, at) && (why == "" || why == mayHoldSecrets)
}
