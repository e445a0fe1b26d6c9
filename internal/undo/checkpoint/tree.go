package checkpoint

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

const separator = string(filepath.Separator)

// A node is a path as the last scan found it. There is one for each file of a project,
// so it holds only its own name.
type node struct {
	name string
	Entry
	// children are sorted by name.
	children []*node
}

func byName(n *node, name string) int { return cmp.Compare(n.name, name) }

func (n *node) child(name string) *node {
	if i, found := slices.BinarySearchFunc(n.children, name, byName); found {
		return n.children[i]
	}
	return nil
}

// walk yields the node, which is at path, and all below it. A folder comes before what it holds.
func (n *node) walk(path string, yield func(string, *node) bool) bool {
	if !yield(path, n) {
		return false
	}
	for _, child := range n.children {
		if !child.walk(path+separator+child.name, yield) {
			return false
		}
	}
	return true
}

// each is walk for a caller that needs no paths.
func (n *node) each(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.each(visit)
	}
}

// A tree is a session's folders as of the last scan.
type tree struct {
	// roots are named by their absolute paths. None lies in another.
	roots []*node
	// refs holds the listing of each repository's refs, by the top of its work tree.
	refs map[string]Hash
}

func newTree() *tree { return &tree{refs: map[string]Hash{}} }

func (t *tree) all() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		for _, top := range t.roots {
			if !top.walk(top.name, yield) {
				return
			}
		}
	}
}

func (t *tree) each(visit func(*node)) {
	for _, top := range t.roots {
		top.each(visit)
	}
}

// below returns the rest of a path that is dir or lies in it. Both are clean.
func below(dir, path string) (rest string, ok bool) {
	if path == dir {
		return "", true
	}
	return strings.CutPrefix(path, dir+separator)
}

func isBelow(dir, path string) bool {
	_, ok := below(dir, path)
	return ok
}

// nearest returns the node of a path, or else that of the last folder above it that the
// tree has. It is nil for a path outside the tree.
func (t *tree) nearest(path string) (n *node, exact bool) {
	for _, top := range t.roots {
		rest, ok := below(top.name, path)
		if !ok {
			continue
		}
		for n = top; rest != ""; {
			var name string
			name, rest, _ = strings.Cut(rest, separator)
			child := n.child(name)
			if child == nil {
				return n, false
			}
			n = child
		}
		return n, true
	}
	return nil, false
}

// set takes in a line of the tree's file. A path outside the tree becomes a root.
func (t *tree) set(path string, e Entry) {
	if e.Kind == Refs {
		t.refs[path] = e.Object
		return
	}
	parent, exact := t.nearest(filepath.Dir(path))
	if parent == nil {
		top, _ := t.nearest(path)
		if top == nil {
			top = &node{name: path}
			t.roots = append(t.roots, top)
		}
		top.replace(e)
		return
	}
	if !exact || parent.Kind != Folder {
		return // it has gone with a folder above it
	}
	name := filepath.Base(path)
	switch i, found := slices.BinarySearchFunc(parent.children, name, byName); {
	case found && e.Kind == Absent:
		parent.children = slices.Delete(parent.children, i, i+1)
	case found:
		parent.children[i].replace(e)
	case e.Kind != Absent:
		parent.children = slices.Insert(parent.children, i, &node{name: strings.Clone(name), Entry: e})
	}
}

func (n *node) replace(e Entry) {
	n.Entry = e
	if e.Kind != Folder {
		n.children = nil
	}
}
