package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// findUnprotected returns an error that names something of which the last scan has no copy: in the
// session's folders, or of git's history.
func (s *scanner) findUnprotected(historyOnly bool) error {
	if slices.ContainsFunc(s.folders, holdsHome) && !historyOnly {
		return errHome
	}
	isUnprotected := func(n *node) bool {
		return n.Object == "" && n.Kind == Objects || !historyOnly && (n.Kind == tooManyFiles || n.Object == "" && n.Kind.HasContent())
	}
	hasAny := false
	s.tree.each(func(n *node) { hasAny = hasAny || isUnprotected(n) })
	if !hasAny { // which is quicker to know than the paths
		return nil
	}
	var (
		largest *node
		at      string
	)
	own := newPathSet(s.folders)
	for path, n := range s.tree.all() {
		if isUnprotected(n) && (n.Kind == Objects || own.holds(path)) && (largest == nil || n.Size > largest.Size) {
			largest, at = n, path
		}
	}
	if largest == nil {
		return nil
	}
	return describeUnprotected(at, largest, s.folders[0])
}

func describeUnprotected(path string, n *node, own string) error {
	name, isInside := below(own, path)
	if !isInside {
		name = path
	}
	switch n.Kind {
	case tooManyFiles:
		return fmt.Errorf("%q holds more than %d files that git does not track", name, maxUntrackedPerFolder)
	case Objects:
		return errors.New("git's history is on another file system than belay's state folder, and is too large to copy")
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%q cannot be read", name)
	}
	_ = file.Close()
	return fmt.Errorf("there is no room for a copy of %q: the files that git does not have may take %d GiB, if the disk has that", name, maxCopies>>30)
}
