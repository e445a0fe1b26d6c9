package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/paths"
)

// maxEntries is how many files and folders a session's tree may have.
const maxEntries = 200_000

var errTooMany = fmt.Errorf("the project has more than %d files and folders", maxEntries)

// A scan brings a tree up to date, in place. After an error, the tree is of no more use.
type scan struct {
	tree  *tree
	store *store
	repos *repositories
	// skip is a folder that is left out.
	skip string
	// own are the session's folders, which are read whatever their names.
	own *pathSet
	// only, if set, limits the scan to these paths.
	only *pathSet
	// isFirst is set if the tree is no baseline, so that no change is of interest.
	isFirst bool
	// reclassify has the scan decide anew on the folders that the last one left out.
	reclassify bool
	// copyBudget is how many bytes the tree's copies may take.
	copyBudget int64

	now     time.Time
	changes []pendingChange
	// unread are the files, links and folders of objects whose contents may have changed.
	unread []visit
}

// A pendingChange lacks its After, until the node's content has been read.
type pendingChange struct {
	Change
	node *node
}

// A visit is a path that a scan has come to.
type visit struct {
	path string
	node *node
	// repo is the nearest repository, if there is one, and inGit is set within its git folder.
	repo  *repository
	inGit bool
	// before is what the last scan found, and nil if that is the same.
	before       *Entry
	coverageOnly bool
	// sizeChecked is set if this scan has found the folder, or one above it, not to have too many files.
	sizeChecked bool
	// maybeBuild is the folder, this one or one above, whose name says that it may hold build output.
	maybeBuild *visit
}

// run goes down level by level, so that git is asked at most once a level.
func (s *scan) run(ctx context.Context, roots []visit) ([]Change, error) {
	s.now = time.Now()
	var found []visit
	for _, top := range roots {
		stat, err := Lstat(top.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		found = append(found, s.update(top, stat))
	}
	for seen := 0; len(found) > 0; {
		if err := s.classify(ctx, found); err != nil {
			return nil, err
		}
		folders := s.recordLevel(found)
		results := make([][]visit, len(folders))
		inParallel(ctx, len(folders), func(i int) { results[i] = s.readFolder(folders[i]) })
		for _, folder := range folders {
			seen += len(folder.node.children)
		}
		if seen > maxEntries {
			return nil, errTooMany
		}
		found = slices.Concat(results...)
	}
	s.leaveOutBuilds(ctx)
	if err := cmp.Or(ctx.Err(), s.readContents(ctx)); err != nil {
		return nil, err
	}
	changes := make([]Change, len(s.changes))
	for i, c := range s.changes {
		changes[i] = c.Change
		if c.node != nil {
			changes[i].After = c.node.Entry
		}
	}
	return append(changes, s.readRefs(ctx, changes)...), ctx.Err()
}

// inParallel calls f with 0 to n-1, on several goroutines, until ctx ends.
func inParallel(ctx context.Context, n int, f func(int)) {
	var (
		workers sync.WaitGroup
		next    atomic.Int64
	)
	work := func() {
		for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			f(i)
		}
	}
	for range min(n, runtime.GOMAXPROCS(0), 8) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// withKnownKind gives a stat the kind that the last scan gave its path, if that still holds.
func (s *scan) withKnownKind(n *node, stat Stat) Stat {
	switch {
	case n.Kind == Objects && stat.Kind == Folder:
		stat.Kind = Objects
	case s.reclassify || stat.Kind == Absent:
	case n.Kind == buildOutput && stat.Inode == n.Inode, n.Kind == tooManyFiles && stat.Changed == n.Changed:
		stat = n.Stat
	}
	return stat
}

// update gives a node its new stat.
func (s *scan) update(v visit, stat Stat) visit {
	stat = s.withKnownKind(v.node, stat)
	if stat != v.node.Stat || v.node.Racy {
		v.before = new(v.node.Entry)
		v.node.Entry = Entry{Stat: stat, Racy: stat.IsRacy(s.now)}
	}
	return v
}

// recordLevel records what has changed on a level, and returns its folders.
func (s *scan) recordLevel(found []visit) (folders []visit) {
	for _, v := range found {
		if v.before != nil {
			s.record(v, v.path, *v.before, v.node)
			v.coverageOnly = v.coverageOnly || !v.before.Kind.restorable()
		}
		if v.node.Kind == Folder {
			if v.maybeBuild == nil && s.mayBeBuild(v) {
				v.maybeBuild = new(v)
			}
			folders = append(folders, v)
			continue
		}
		if v.node.Kind.HasContent() || v.node.Kind == Objects && v.node.Object == "" {
			s.unread = append(s.unread, v)
		}
		if v.node.children != nil {
			s.recordGone(v, v.node.Kind == buildOutput)
		}
	}
	return folders
}

func (s *scan) record(v visit, path string, before Entry, now *node) {
	if s.isFirst {
		return
	}
	c := pendingChange{Change{Path: Path(path), Before: before, coverageOnly: v.coverageOnly}, now}
	if v.inGit {
		c.Repository = Path(v.repo.top)
	}
	s.changes = append(s.changes, c)
}

// recordGone records all that a folder held, which is no folder any more, or is left out from now on.
func (s *scan) recordGone(folder visit, isLeftOut bool) {
	if folder.node.child(".git") != nil && !folder.inGit {
		folder.repo = s.repos.at(folder.path)
	}
	for _, child := range folder.node.children {
		v := folder.enter(child)
		noted := v
		noted.coverageOnly = v.coverageOnly || isLeftOut && paths.Exists(v.path)
		s.record(noted, v.path, child.Entry, nil)
		s.recordGone(v, isLeftOut)
	}
	folder.node.children = nil
}

func (v visit) enter(child *node) visit {
	v.path, v.node, v.before = v.path+separator+child.name, child, nil
	v.inGit = v.inGit || child.name == ".git"
	return v
}

// readFolder returns the children that have changed, lack a copy or are folders. One that
// cannot be read stands as it was.
func (s *scan) readFolder(folder visit) (found []visit) {
	n := folder.node
	handle, err := openFolder(folder.path)
	if err != nil {
		n.Racy = n.Racy || folder.before != nil // the next scan must list it again
		return nil
	}
	defer handle.close()
	if folder.before != nil && s.addNewNames(folder, handle) != nil {
		n.Racy = true
		return nil
	}
	if n.child(".git") != nil && !folder.inGit {
		folder.repo, folder.sizeChecked, folder.maybeBuild = s.repos.at(folder.path), false, nil
	}
	for _, child := range n.children {
		if s.only != nil && !s.only.touches(folder.path+separator+child.name) {
			n.Racy = n.Racy || child.Kind == Absent // the next scan must list it again
			continue
		}
		stat, err := handle.lstat(child.name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		lacksCopy := child.Object == "" && (child.Kind.HasContent() || child.Kind == Objects)
		if stat.Kind == Folder || stat != child.Stat || child.Racy || lacksCopy {
			found = append(found, s.update(folder.enter(child), stat))
		}
	}
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return child.Kind == Absent })
	return found
}

// addNewNames gives a folder an empty node for each name that is new in it.
func (s *scan) addNewNames(folder visit, handle folderHandle) error {
	names, err := namesIn(handle.path)
	var added []*node
	for _, name := range names {
		isSkipped := folder.inGit && isGitScratch(name) || len(s.skip) == len(folder.path)+1+len(name) && s.skip == folder.path+separator+name
		if folder.node.child(name) == nil && !isSkipped {
			added = append(added, &node{name: name})
		}
	}
	if added != nil {
		folder.node.children = slices.Concat(folder.node.children, added)
		slices.SortFunc(folder.node.children, func(a, b *node) int { return byName(a, b.name) })
	}
	return err
}

func namesIn(folder string) ([]string, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}
