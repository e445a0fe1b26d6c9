package undo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// staged holds the lines of `git ls-files --stage -z` by path. A path in conflict has several.
type staged map[string]string

// A stagedChange is what an undo has done to one path in a repository's index. It is a stored format.
type stagedChange struct {
	Repository checkpoint.Path `json:"repository"`
	Name       checkpoint.Path `json:"name"`
	// Was and Became are lines as in [staged].
	Was    checkpoint.Path `json:"was"`
	Became checkpoint.Path `json:"became"`
}

// restoreIndex takes back what the turns' git commands have staged and unstaged. Otherwise
// the next commit would have an undone change, and what was only staged would stay lost.
func (f refRestorer) restoreIndex(c *copies) {
	name, err := f.git("rev-parse", "--git-path", "index")
	transitions := f.files[paths.Resolve(paths.From(f.top, name))]
	if err != nil || len(transitions) == 0 {
		return
	}
	now, err := listIndex(f.ctx, f.top, "")
	target := maps.Clone(now)
	for _, s := range slices.Backward(transitions) {
		if err == nil && s.skipReason == "" && slices.Contains(f.ranGit, s.logIndex) && s.after.Kind == checkpoint.File {
			err = f.unstage(target, s)
		}
	}
	names := slices.DeleteFunc(differing(now, target), func(name string) bool { return !f.mayRestage(name) })
	if err == nil && len(names) == 0 {
		return
	}
	var changes []stagedChange
	for _, name := range names {
		changes = append(changes, stagedChange{checkpoint.Path(f.top), checkpoint.Path(name), checkpoint.Path(now[name]), checkpoint.Path(target[name])})
	}
	if err == nil {
		err = c.keepStaged(changes)
	}
	if err == nil {
		err = updateIndex(f.ctx, f.top, names, now, target)
	}
	if err != nil {
		f.remains("Left as it is: what git has staged, because %v", err)
	} else {
		f.restored("Restored: what git had staged")
	}
}

// redoStaged takes back an undo's changes of indexes, for each path that is still as it left that.
func redoStaged(ctx context.Context, changes []stagedChange, folders []string, report *Report) {
	byTop := map[string][]stagedChange{}
	for _, c := range changes {
		if _, isOwn := paths.Containing(folders, filepath.Join(string(c.Repository), string(c.Name))); isOwn {
			byTop[string(c.Repository)] = append(byTop[string(c.Repository)], c)
		}
	}
	for top, changes := range byTop {
		now, err := listIndex(ctx, top, "")
		target := maps.Clone(now)
		for _, c := range slices.Backward(changes) {
			if target[string(c.Name)] == string(c.Became) {
				target[string(c.Name)] = string(c.Was)
			}
		}
		if err == nil {
			err = updateIndex(ctx, top, differing(now, target), now, target)
		}
		if err != nil {
			report.Remains = append(report.Remains, fmt.Sprintf("Left as it is: what git has staged in %s, because %v", top, err))
		}
	}
}

func updateIndex(ctx context.Context, top string, names []string, now, target staged) error {
	var input strings.Builder
	for _, name := range names {
		if line := now[name]; line != "" { // the mode 0 removes it
			input.WriteString("0 " + strings.Fields(line)[1] + "\t" + name + "\x00")
		}
		input.WriteString(target[name])
	}
	_, err := checkpoint.Git(top).Feed(ctx, input.String(), "update-index", "-z", "--index-info")
	return err
}

func (f refRestorer) mayRestage(name string) bool {
	path := filepath.Join(f.top, name)
	_, isOwn := paths.Containing(f.folders, path)
	return isOwn && (f.move == nil || !f.move.includesFile(path))
}

// unstage takes a transition of the index back, for each path that is still as the transition left it.
func (f refRestorer) unstage(index staged, s transition) error {
	before, err := f.listVersion(s.before)
	if err != nil {
		return err
	}
	after, err := f.listVersion(s.after)
	if err != nil {
		return err
	}
	for _, path := range differing(before, after) {
		if index[path] == after[path] {
			index[path] = before[path]
		}
	}
	return nil
}

func differing(a, b staged) (names []string) {
	both := maps.Clone(a)
	maps.Copy(both, b)
	for name := range both {
		if a[name] != b[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (f refRestorer) listVersion(v version) (staged, error) {
	if v.Kind == checkpoint.Absent {
		return staged{}, nil
	}
	file, err := os.CreateTemp("", "belay-index-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := v.withContent(func(content io.ReadSeeker) error {
		_, err := io.Copy(file, content)
		return err
	}); err != nil {
		return nil, err
	}
	return listIndex(f.ctx, f.top, file.Name())
}

// listIndex lists the repository's own index if file is empty.
func listIndex(ctx context.Context, top, file string) (staged, error) {
	repo := checkpoint.Git(top)
	if file != "" {
		repo.Env = append(repo.Env, "GIT_INDEX_FILE="+file)
	}
	out, err := repo.Run(ctx, "ls-files", "--stage", "-z")
	index := staged{}
	for _, line := range git.Fields(out) {
		_, path, _ := strings.Cut(line, "\t")
		index[path] += line + "\x00"
	}
	return index, err
}
