package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A listing is a folder's children, as of a stat of it.
type listing struct {
	of       stat
	children []relPath
}

// A visit is a path that a scan has come to.
type visit struct {
	change
	// recheck is set if the rules of what git ignores may have changed for it.
	recheck bool
}

// A folderScan is what a scan finds in one folder.
type folderScan struct {
	listing listing
	// open are the children that have changed or are folders, and present counts all.
	open    []visit
	present int
	// unreadable is set if the folder's entries stand as they were.
	unreadable bool
}

var errTooMany = fmt.Errorf("the project has more than %d files and folders that git does not ignore", maxEntries)

// scan returns what differs from the entries, and leaves those as they are. It goes
// down level by level, so that git is asked at most once a level.
func (t *tree) scan(ctx context.Context) ([]change, error) {
	now := time.Now()
	top, err := lstat(t.repo.Dir)
	if err != nil {
		return nil, err
	}
	var (
		changes []change
		seen    int
		read    []relPath
		// closed are the folders that were not read, and whether what was below them has gone.
		closed = map[relPath]bool{}
	)
	level := []visit{{change: change{Path: ".", After: entry{stat: top}}, recheck: t.repo.rulesChanged()}}
	for len(level) > 0 {
		var found []visit
		scans := make([]folderScan, len(level))
		each(ctx, len(level), func(i int) { scans[i] = t.scanFolder(level[i], now) })
		for i, s := range scans {
			t.listings[level[i].Path], found, seen = s.listing, append(found, s.open...), seen+s.present
			read = append(read, level[i].Path)
			if s.unreadable {
				closed[level[i].Path] = false
			}
		}
		if seen > maxEntries {
			return nil, errTooMany
		}
		if err := cmp.Or(ctx.Err(), t.classify(ctx, found)); err != nil {
			return nil, err
		}
		level = level[:0]
		for _, v := range found {
			if v.After != v.Before || v.Before.Fresh {
				changes = append(changes, v.change)
			}
			if v.After.Kind == Folder {
				v.quiet = v.quiet || !v.Before.Kind.covered()
				level = append(level, v)
			} else if v.Before.Kind == Folder && !v.After.Kind.covered() {
				closed[v.Path] = true
			}
		}
	}
	if err := t.nameContents(ctx, changes, now); err != nil {
		return nil, err
	}
	t.repo.rulesSeen()
	return append(changes, t.missing(changes, seen, read, closed)...), nil
}

// each calls f with 0 to n-1, on several goroutines, until ctx ends.
func each(ctx context.Context, n int, f func(int)) {
	var (
		workers sync.WaitGroup
		next    atomic.Int64
	)
	for range min(n, runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				f(i)
			}
		})
	}
	workers.Wait()
}

func (t *tree) scanFolder(folder visit, now time.Time) (s folderScan) {
	if s.listing = t.listings[folder.Path]; s.listing.of != folder.After.stat {
		names, err := os.ReadDir(t.abs(folder.Path))
		if err != nil {
			return folderScan{unreadable: true}
		}
		s.listing = listing{}
		for _, name := range names {
			if child := folder.Path.join(name.Name()); name.Name() != ".git" && child != t.skip {
				s.listing.children = append(s.listing.children, child)
			}
		}
		if !folder.After.isFresh(now) {
			s.listing.of = folder.After.stat
		}
	}
	recheck := folder.recheck || t.differs(folder.Path.join(".gitignore"), s.listing)
	for _, child := range s.listing.children {
		found, err := lstat(t.abs(child))
		if errors.Is(err, fs.ErrPermission) {
			return folderScan{unreadable: true}
		}
		if err != nil {
			continue // it has gone meanwhile, which the next scan sees
		}
		s.present++
		v := visit{change{Path: child, Before: t.entries[child], After: entry{stat: found}, quiet: folder.quiet}, recheck}
		if v.Before.stat == found {
			v.After = v.Before
		}
		if v.After != v.Before || v.Before.Fresh || recheck || found.Kind == Folder {
			s.open = append(s.open, v)
		}
	}
	return s
}

// differs reports whether a file may not be as the last scan found it.
func (t *tree) differs(p relPath, in listing) bool {
	before := t.entries[p]
	if !slices.Contains(in.children, p) {
		return before.Kind != Absent
	}
	found, _ := lstat(t.abs(p)) // then it differs
	return before.Fresh || found.Changed != before.Changed || found.Size != before.Size
}

// classify marks what git ignores, and the repositories within this one.
func (t *tree) classify(ctx context.Context, found []visit) error {
	var unknown []relPath
	for i, v := range found {
		switch same := v.Before.Inode == v.After.Inode && v.Before.Mode == v.After.Mode; {
		case !v.recheck && v.Before.Kind == ignored && same:
			found[i].After = entry{stat: v.After.stat}
			found[i].After.Kind = ignored
		case v.recheck || v.Before.Kind != v.After.Kind:
			unknown = append(unknown, v.Path)
		}
	}
	isIgnored, err := t.repo.ignores(ctx, unknown)
	for i, v := range found {
		if isIgnored[v.Path] {
			found[i].After = entry{stat: v.After.stat}
			found[i].After.Kind = ignored
		} else if v.After.Kind == Folder && v.After != v.Before {
			if _, err := os.Lstat(t.abs(v.Path.join(".git"))); err == nil {
				found[i].After.Kind = nested
			}
		}
	}
	return err
}

// missing returns the changes of the entries that a scan has not come to.
func (t *tree) missing(changes []change, seen int, read []relPath, closed map[relPath]bool) (gone []change) {
	for _, c := range changes {
		if c.Before.Kind == Absent {
			seen--
		}
	}
	if seen == len(t.entries) {
		return nil
	}
	present := make(map[relPath]bool, seen)
	for _, folder := range read {
		for _, child := range t.listings[folder].children {
			present[child] = true
		}
	}
	for p, e := range t.entries {
		if present[p] {
			continue
		}
		if dropped, isBelow := above(p, closed); dropped || !isBelow {
			gone = append(gone, change{Path: p, Before: e, quiet: dropped})
		}
	}
	return gone
}

// above returns the value of the nearest folder above a path that has one.
func above(p relPath, folders map[relPath]bool) (value, found bool) {
	for !found && p != "." {
		p = relPath(path.Dir(string(p)))
		value, found = folders[p]
	}
	return value, found
}

// nameContents reads the files and links that may have changed, and keeps the contents that git lacks.
func (t *tree) nameContents(ctx context.Context, changes []change, now time.Time) error {
	hasContent := func(c change) bool { return c.After.Kind == File || c.After.Kind == Link }
	if !slices.ContainsFunc(changes, hasContent) {
		return nil
	}
	if err := t.repo.readIndex(ctx); err != nil {
		return err
	}
	errs := make([]error, len(changes))
	each(ctx, len(changes), func(i int) {
		c := &changes[i]
		if !hasContent(*c) {
			return
		}
		c.After.Object, c.After.Fresh = "", c.After.isFresh(now)
		data, err := readContent(t.abs(c.Path), c.After.stat)
		if err != nil {
			return // its change is named, and not taken back
		}
		c.After.Object = objectName(data, t.repo.nameSize)
		if c.After.Object != t.repo.index[c.Path] && c.After.Object != c.Before.Object || len(data) == 0 {
			errs[i] = t.store.put(c.After.Object, data)
		}
	})
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}
