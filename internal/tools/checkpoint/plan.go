package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

var (
	errNoFolder = errors.New("its folder is gone")
	errOnlyCopy = errors.New("it has the old content of a file that cannot be put back")
)

// A planner decides what becomes of each path, before any is touched.
type planner struct {
	root *os.Root
	// folders are those that will be put back, and listings the names in those that were read.
	folders  map[string]bool
	listings map[string][]fs.DirEntry
}

// plan leaves out the paths that are as they were. A folder comes before what it holds.
func plan(root *os.Root, steps map[string][]Step) (all []*restoration) {
	p := planner{root, map[string]bool{}, map[string][]fs.DirEntry{}}
	for _, path := range slices.Sorted(maps.Keys(steps)) {
		if r := p.restoration(path, steps[path]); r != nil {
			all, p.folders[r.name] = append(all, r), r.Err == nil && r.target.kind == Folder
		}
	}
	for keepMoved(all) { // a file that stays may in turn have been moved
	}
	return all
}

func (p planner) restoration(path string, steps []Step) *restoration {
	r := &restoration{Outcome: Outcome{Path: path}, steps: steps}
	if r.name, r.Err = filepath.Rel(p.root.Name(), path); r.Err != nil {
		return r
	}
	if p.isSpelled(r.name) {
		if r.now, r.Err = inspect(p.root, r.name); r.Err != nil {
			return r
		}
	}
	if steps[0].Before.matches(r.now) {
		return nil
	}
	r.target, r.Err = rewind(r.now, steps)
	r.Deleted, r.IsFolder = r.target.kind == Absent, cmp.Or(r.target.kind, r.now.kind) == Folder
	r.now.data, r.target.data = nil, nil
	if r.Err == nil && !p.folders[filepath.Dir(r.name)] && !isReachable(p.root, r.name) {
		r.Err = errNoFolder
	}
	return r
}

// isSpelled is false if a folder lacks the very name. Where letter case does not count, a file
// that was renamed from a to A would else pass for both the old one and a new one to delete.
func (p planner) isSpelled(name string) bool {
	for ; name != "."; name = filepath.Dir(name) {
		dir := filepath.Dir(name)
		if _, read := p.listings[dir]; !read && isReachable(p.root, name) {
			p.listings[dir], _ = os.ReadDir(filepath.Join(p.root.Name(), dir)) // then inspect decides
		}
		_, found := slices.BinarySearchFunc(p.listings[dir], filepath.Base(name), func(e fs.DirEntry, base string) int { return cmp.Compare(e.Name(), base) })
		if !found && len(p.listings[dir]) > 0 {
			return false
		}
	}
	return true
}

// keepMoved leaves a file in its new place if it cannot go back to its old one: it may be
// the only copy. It reports whether it has found one.
func keepMoved(all []*restoration) (found bool) {
	stranded := map[string]bool{}
	for _, r := range all {
		if first := r.steps[0].Before; r.Err != nil && first.object != "" {
			stranded[first.object] = true
		}
	}
	for _, r := range all {
		arrived := func(s Step) bool { return stranded[s.After.object] && s.After.object != r.steps[0].Before.object }
		if r.Err == nil && r.now.kind == File && slices.ContainsFunc(r.steps, arrived) {
			r.Err, found = errOnlyCopy, true
		}
	}
	return found
}
