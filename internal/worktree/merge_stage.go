package worktree

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/git"
)

const (
	attributesFile = ".gitattributes"
	// stagedFolder, in the scratch folder, holds the files that a merge writes.
	stagedFolder = "files"
)

// stage has git write the results to the scratch folder, in the form that they take in a work tree.
// It returns the steps that put them in place, unless there are conflicts.
func (p *plan) stage(ctx context.Context) ([]step, error) {
	if len(p.results) == 0 {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(p.results))
	written := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.results[name].exists() })
	dir := filepath.Join(p.scratch, stagedFolder)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := p.checkOut(ctx, written, dir); err != nil || len(p.conflicts) > 0 {
		return nil, err
	}
	staged, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer staged.Close()
	var steps []step
	for _, name := range names {
		s := step{Name: []byte(name), Before: p.paths[name].onDisk}
		if p.results[name].exists() {
			if s.After, err = fingerprintOf(staged, name); err != nil {
				return nil, err
			}
		}
		if s.After != s.Before {
			steps = append(steps, s)
		}
	}
	return steps, nil
}

// checkOut writes files to dir under the attributes that hold after the merge.
func (p *plan) checkOut(ctx context.Context, names []string, dir string) error {
	if err := fillIndex(ctx, p.staging, p.results); err != nil {
		return err
	}
	repo, err := rulesOnly(p.staging, attributesFile, names, dir)
	if err != nil {
		return err
	}
	for name := range p.results {
		if path.Base(name) == attributesFile {
			_ = os.Remove(filepath.Join(dir, name)) // if the user has one; git then reads the index's
		}
	}
	filters, err := filtersOf(ctx, repo, names)
	if err != nil {
		return err
	}
	for filter, group := range invert(names, filters) {
		err := checkOutGroup(ctx, repo, filter, group)
		if err != nil && (filter == noFilter || ctx.Err() != nil) {
			return err
		}
		if err != nil {
			for _, name := range group {
				p.conflicts[name] = cannotFilter(filter)
			}
		}
	}
	return nil
}

func checkOutGroup(ctx context.Context, repo git.Repo, filter string, names []string) error {
	if filter != noFilter {
		repo = forCheckout(ctx, repo, filter)
	}
	_, err := repo.Feed(ctx, terminated(names), "checkout-index", "--force", "-z", "--stdin")
	return err
}
