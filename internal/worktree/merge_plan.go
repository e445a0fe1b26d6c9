package worktree

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/belay/belay/internal/git"
)

// A plan is what a merge would do. It has changed none of the user's files.
type plan struct {
	*merge
	// staging is the repository with a scratch index and object store.
	staging git.Repo
	// paths are those that the branch has changed.
	paths map[string]*versions
	// filters has the filter of each of the user's files among them.
	filters map[string]string

	// results are what the paths that change must hold.
	results map[string]entry
	// conflicts has the reason for each path that cannot be merged.
	conflicts  map[string]string
	submodules []string
}

// versions are those of one path.
type versions struct {
	// first is from the branch's base, last from the commit that was merged last, and theirs from its tip.
	first, last, theirs entry
	// ours is the user's file as git would store it, and onDisk that file as it was read.
	ours   entry
	onDisk fingerprint
	// base is what both sides have started from: last, or first if the user has thrown the last merge away.
	base entry
}

func (m *merge) plan(ctx context.Context) (_ *plan, err error) {
	p := &plan{merge: m, paths: map[string]*versions{}, results: map[string]entry{}, conflicts: map[string]string{}}
	if p.staging, err = m.makeScratch(ctx); err != nil {
		return nil, err
	}
	first, err := findBase(ctx, m.repo, m.branch, m.tip)
	if err != nil {
		return nil, err
	}
	last := m.lastMerged(ctx, first)
	if err := p.readBranch(ctx, first, last); err != nil || len(p.paths) == 0 {
		return p, err
	}
	starts := slices.Compact([]string{last, first})
	if err := p.followOurRenames(ctx, starts); err != nil {
		return nil, err
	}
	if err := p.readOurs(ctx); err != nil {
		return nil, err
	}
	if err := p.chooseBases(ctx); err != nil {
		return nil, err
	}
	settled, err := p.mergeTheirRenames(ctx, starts)
	if err != nil {
		return nil, err
	}
	for name, v := range p.paths {
		if !settled[name] && p.conflicts[name] == "" {
			if err := p.mergePath(ctx, name, v.base, v.ours); err != nil {
				return nil, err
			}
		}
	}
	p.checkPlaces()
	return p, nil
}

func (p *plan) readBranch(ctx context.Context, first, last string) error {
	all, err := diffCommits(ctx, p.repo, first, p.tip)
	if err != nil {
		return err
	}
	merged, err := diffCommits(ctx, p.repo, first, last)
	if err != nil {
		return err
	}
	for name, d := range all {
		p.paths[name] = &versions{first: d.from, last: d.from, theirs: d.to}
	}
	for name, d := range merged {
		if p.paths[name] == nil {
			p.paths[name] = &versions{first: d.from, theirs: d.from}
		}
		p.paths[name].last = d.to
	}
	for _, name := range slices.Sorted(maps.Keys(p.paths)) {
		switch v := p.paths[name]; {
		case slices.Contains([]string{v.first.mode, v.last.mode, v.theirs.mode}, modeSubmodule):
			p.submodules = append(p.submodules, name)
			delete(p.paths, name)
		case !isProjectPath(p.files, name):
			p.conflicts[name] = "git allows no file there"
			delete(p.paths, name)
		}
	}
	return nil
}

// followOurRenames gives the branch's change of a file to the name that the file has in the user's index.
// It reads the whole index, but only if such a file is missing.
func (p *plan) followOurRenames(ctx context.Context, starts []string) error {
	missing := map[string]bool{}
	for name, v := range p.paths {
		if info, _ := lstat(p.files, name); info == nil && v.last.exists() && v.theirs.exists() {
			missing[name] = true
		}
	}
	for _, start := range starts {
		if len(missing) == 0 {
			break
		}
		renames, err := findRenames(ctx, p.repo, "diff-index", "--cached", start)
		if err != nil {
			return err
		}
		for _, r := range renames {
			if missing[r.from] && p.paths[r.to] == nil {
				p.paths[r.to] = p.paths[r.from]
				delete(p.paths, r.from)
				delete(missing, r.from)
			}
		}
	}
	return nil
}

// readOurs has git read the user's files, with their line endings and filters.
func (p *plan) readOurs(ctx context.Context) (err error) {
	var present []string
	known := map[string]entry{} // git keeps CRLF, and a mode that the disk cannot hold, as the index has them
	for name, v := range p.paths {
		if v.onDisk, err = fingerprintOf(p.files, name); err != nil {
			p.conflicts[name] = "it cannot be read: " + causeOf(err)
		} else if v.onDisk != nothing {
			present = append(present, name)
			known[name] = cmp.Or(v.last, v.first, v.theirs)
		}
	}
	p.checkLetterCase(present)
	if err := fillIndex(ctx, p.staging, known); err != nil {
		return err
	}
	if p.filters, err = filtersOf(ctx, p.repo, present); err != nil {
		return err
	}
	unread, err := stageByFilter(ctx, p.staging, invert(present, p.filters))
	if err != nil {
		return err
	}
	for _, name := range unread {
		p.conflicts[name] = cannotFilter(p.filters[name])
	}
	ours, err := readIndex(ctx, p.staging)
	for _, name := range present {
		p.paths[name].ours = ours[name]
	}
	return err
}

// invert groups names by their filters.
func invert(names []string, filters map[string]string) map[string][]string {
	byFilter := map[string][]string{}
	for _, name := range names {
		byFilter[filters[name]] = append(byFilter[filters[name]], name)
	}
	return byFilter
}

func cannotFilter(filter string) string {
	return "belay cannot run its git filter " + quote(filter) + "; take this file with git"
}

// chooseBases counts the last merge as thrown away for a file in which taking it back would change nothing.
func (p *plan) chooseBases(ctx context.Context) error {
	for name, v := range p.paths {
		if v.base = v.last; v.last == v.first || p.conflicts[name] != "" {
			continue
		}
		without, conflict, err := p.mergeEntries(ctx, name, threeWays{base: v.last, ours: v.ours, theirs: v.first})
		if err != nil {
			return err
		}
		if conflict == "" && without == v.ours {
			v.base = v.first
		}
	}
	return nil
}

// reapplied returns the paths that change, and that had lost the last merge.
func (p *plan) reapplied() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.results)), func(name string) bool { return p.paths[name].base == p.paths[name].last })
}

// mergeTheirRenames carries the user's changes of a file to the name that the branch has given it.
// It returns the paths that it has dealt with.
func (p *plan) mergeTheirRenames(ctx context.Context, starts []string) (settled map[string]bool, err error) {
	settled = map[string]bool{}
	isOpen := func(name string) bool { return p.paths[name] != nil && !settled[name] && p.conflicts[name] == "" }
	for _, start := range starts {
		renames, err := findRenames(ctx, p.repo, "diff-tree", start, p.tip)
		if err != nil {
			return nil, err
		}
		for _, r := range renames {
			if !isOpen(r.from) || !isOpen(r.to) {
				continue
			}
			from, to := p.paths[r.from], p.paths[r.to]
			base := cmp.Or(from.base, from.first)
			switch {
			case to.base.exists(), from.ours.exists() && to.ours.exists():
				continue // an earlier merge has brought the new name, or the user has taken it
			case from.ours.exists():
				p.results[r.from] = entry{}
				err = p.mergePath(ctx, r.to, base, from.ours)
			case to.ours.exists():
				err = p.mergePath(ctx, r.to, base, to.ours)
			case from.base.exists():
				p.conflicts[r.from] = "it is deleted in your files, and the branch renames it to " + quote(r.to)
			default:
				continue
			}
			if err != nil {
				return nil, err
			}
			settled[r.from], settled[r.to] = true, true
		}
	}
	return settled, nil
}

// mergePath records the result or the conflict for a path. base and ours may be those of its former name.
func (p *plan) mergePath(ctx context.Context, name string, base, ours entry) error {
	v := p.paths[name]
	result, conflict, err := p.mergeEntries(ctx, name, threeWays{base: base, ours: ours, theirs: v.theirs, mayUnite: true})
	if conflict != "" {
		p.conflicts[name] = conflict
	} else if result != v.ours {
		p.results[name] = result
	}
	return err
}
