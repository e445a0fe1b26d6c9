package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

const (
	// maxCopies is how many bytes the files that git does not have may take.
	maxCopies = 1 << 30
	// earlyCopyBudget is how much of that is copied before a command needs it.
	earlyCopyBudget = 32 << 20
	// largeTree is the number of entries from which a scan's garbage is worth returning.
	largeTree = 5000
	// maxScan is how long one scan may take.
	maxScan = 2 * time.Minute
)

var (
	errHome    = errors.New("the session works in the home folder, above it, or at the root of a drive")
	errTooSlow = fmt.Errorf("reading the project takes more than %v", maxScan)
)

// isPermanent reports whether every later scan would fail in the same way.
func isPermanent(err error) bool {
	return errors.Is(err, errHome) || errors.Is(err, errTooMany) || errors.Is(err, errTooSlow)
}

// A scanner keeps a session's tree up to date, in memory and on disk.
type scanner struct {
	opts  Options
	store *store
	repos repositories
	// tree is nil before the first scan, and after one that has failed.
	tree *tree
	// folders are those of the last scan, and scanned is when the last whole one began.
	folders []string
	scanned time.Time
	// logged counts the entries in the tree's file. It is zero if that must be written anew.
	logged int
	// ownFoldersOnly is set if only the session's folders are read, and not all of their repositories.
	ownFoldersOnly bool
	// reclassifies is set while what git ignores may have changed since the last scan began.
	reclassifies bool
	// disabled is why the project is not read again.
	disabled error
}

// A scanRequest says what a scan is to do.
type scanRequest struct {
	copyBudget      int64
	isBeforeCommand bool
	// only is nil for a whole scan.
	only *pathSet
	// found gets the changes before the tree's file does, so that a crash loses none.
	found func(changes []Change, hasBaseline bool) error
}

func (s *scanner) treeFile() string {
	return filepath.Join(sessionFolder(s.opts.State, s.opts.Session), treeFile)
}

// holdsHome is also true of the root of a drive.
func holdsHome(dir string) bool {
	home, err := os.UserHomeDir()
	return dir == filepath.Dir(dir) || err == nil && paths.Within(dir, paths.Resolve(home))
}

// projectTop returns the top of the repository that holds a folder. One at the home folder
// is not a project's.
func projectTop(dir string) (top string, found bool) {
	if top, found = git.Find(dir); !found || holdsHome(top) {
		return dir, false
	}
	return top, true
}

func (s *scanner) scan(ctx context.Context, r scanRequest) error {
	if s.disabled != nil {
		return s.disabled
	}
	folders := s.opts.Folders()
	if holdsHome(folders[0]) {
		return errHome
	}
	limited, cancel := context.WithTimeout(ctx, maxScan)
	defer cancel()
	isFirst := s.tree == nil
	err := s.update(limited, folders, r)
	if errors.Is(err, errTooMany) && !s.ownFoldersOnly { // the session's own folders may still fit
		s.tree, s.ownFoldersOnly = nil, true
		err = s.update(limited, folders, r)
	}
	if err == nil && s.reclassifies && r.isBeforeCommand { // a folder may no longer be a build's
		err = s.update(limited, folders, r)
	}
	switch {
	case errors.Is(err, errTooMany):
		s.disabled = err
	case limited.Err() != nil && ctx.Err() == nil:
		s.disabled = errTooSlow
	}
	if err != nil {
		s.tree = nil // the next scan starts from its file
		return cmp.Or(s.disabled, err)
	}
	s.store.pruneIfDue(ctx)
	if isFirst && s.logged > largeTree {
		debug.FreeOSMemory() // a first scan needs several times what the tree keeps
	}
	return nil
}

func (s *scanner) update(ctx context.Context, folders []string, r scanRequest) error {
	if s.store == nil {
		top, _ := projectTop(folders[0])
		s.store = newStore(s.opts.State, projectName(top))
	}
	unlock, err := s.store.lockShared(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	defer s.repos.forgetIndexes()
	work := &scan{store: s.store, repos: &s.repos, skip: paths.Resolve(s.opts.State), own: newPathSet(folders), only: r.only, copyBudget: r.copyBudget}
	if s.tree == nil || !paths.Exists(s.treeFile()) { // pruning has removed it, and maybe its contents
		if err := s.store.join(s.opts.Session); err != nil {
			return err
		}
		work.isFirst, work.reclassify, work.only = !s.load(), true, nil
	}
	work.tree, work.reclassify = s.tree, work.reclassify || s.reclassifies && work.only == nil
	roots, rewrite := s.roots(ctx, folders)
	changes, err := work.run(ctx, roots)
	s.reclassifies = work.only != nil && s.reclassifies || slices.ContainsFunc(changes, changesIgnores)
	if err == nil {
		err = r.found(changes, !work.isFirst)
	}
	if err != nil {
		return err
	}
	s.folders = folders
	if work.only == nil {
		s.scanned = work.now
	}
	return s.save(changes, rewrite || work.isFirst)
}

func changesIgnores(c Change) bool {
	name := filepath.Base(string(c.Path))
	return (name == ".gitignore" || name == "exclude" && c.Repository != "") && !c.Before.SameAs(c.After)
}

// load reads the session's own tree, and reports whether it has one. Otherwise it starts
// from that of another session in the project, whose files need not be read again.
func (s *scanner) load() (isOwn bool) {
	s.repos = repositories{}
	s.tree, s.logged = readTree(s.treeFile(), s.store.project)
	if s.tree != nil {
		return true
	}
	s.tree = migrateTree(filepath.Dir(s.treeFile()), s.store)
	if s.tree != nil {
		return true
	}
	s.tree = newTree()
	if others := s.store.trees(); len(others) > 0 {
		other, _ := readTree(others[0].path, s.store.project)
		s.tree = cmp.Or(other, s.tree)
	}
	clear(s.tree.refs)
	return false
}

// roots gives the tree a root for each folder, and for each git folder that lies outside those. The
// repository that holds a folder is read whole, since git's commands change all of it. It reports
// whether the roots have changed.
func (s *scanner) roots(ctx context.Context, folders []string) (roots []visit, changed bool) {
	add := func(v visit) {
		if holdsHome(v.path) || slices.ContainsFunc(roots, func(top visit) bool { return isBelow(top.path, v.path) }) {
			return
		}
		roots = append(slices.DeleteFunc(roots, func(top visit) bool { return isBelow(v.path, top.path) }), v)
	}
	for _, folder := range folders {
		v := visit{path: folder}
		if top, found := s.repositoryOf(folder); found {
			v.repo = s.repos.at(top)
			if !s.ownFoldersOnly {
				v.path = top
			}
		}
		add(v)
	}
	for _, v := range slices.Clone(roots) {
		if v.repo != nil && v.repo.gitFolder(ctx) != "" {
			add(visit{path: v.repo.gitFolder(ctx), repo: v.repo, inGit: true})
		}
	}
	var nodes []*node
	for i, v := range roots {
		n, exact := s.tree.nearest(v.path)
		if !exact || n.name != v.path {
			n, roots[i].coverageOnly, changed = &node{name: v.path}, true, true
		}
		roots[i].node, nodes = n, append(nodes, n)
	}
	changed = changed || len(nodes) != len(s.tree.roots)
	s.tree.roots = nodes
	return roots, changed
}

// repositoryOf also knows a repository above the folder that a command has just destroyed.
func (s *scanner) repositoryOf(folder string) (top string, found bool) {
	top, found = projectTop(folder)
	for known := range s.tree.refs {
		if isBelow(known, folder) && (!found || len(known) > len(top)) {
			top, found = known, true
		}
	}
	return top, found
}

func (s *scanner) hasFolders(folders []string) bool { return slices.Equal(s.folders, folders) }

func (s *scanner) save(changes []Change, whole bool) error {
	count := 0
	s.tree.each(func(*node) { count++ })
	if !whole && s.logged > 0 && s.logged <= 2*count+1000 {
		s.logged += len(changes)
		if len(changes) == 0 {
			return nil
		}
		return appendChanges(s.treeFile(), changes)
	}
	s.logged = count
	if err := s.tree.write(s.treeFile(), s.store.project); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(filepath.Dir(s.treeFile()), v1TreeFile)) // there is seldom one
	const spareTrees = 4                                                 // of sessions that may be open, and would have to read the project again
	s.store.dropTrees(spareTrees)
	for top, repo := range s.repos.known {
		if s.tree.refs[top] != "" {
			_ = s.store.mirror.noteSource(repo.folder) // the mirror has most objects itself
		}
	}
	return nil
}
