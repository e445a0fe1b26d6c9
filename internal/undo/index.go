package undo

import (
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

// restoreIndex takes back what the turns' git commands have staged and unstaged. Otherwise
// the next commit would have an undone change, and what was only staged would stay lost.
func (f refFixer) restoreIndex() {
	name, err := f.git("rev-parse", "--git-path", "index")
	steps := f.files[paths.Resolve(paths.From(f.top, name))]
	if err != nil || len(steps) == 0 {
		return
	}
	now, err := f.listIndex("")
	target := maps.Clone(now)
	for _, s := range slices.Backward(steps) {
		if err == nil && s.doubt == "" && slices.Contains(f.ranGit, s.order) && s.after.Kind == checkpoint.File {
			err = f.unstage(target, s)
		}
	}
	var input strings.Builder
	count := 0
	for _, path := range differing(now, target) {
		if !f.mayRestage(path) {
			continue
		}
		if line := now[path]; line != "" { // the mode 0 removes it
			input.WriteString("0 " + strings.Fields(line)[1] + "\t" + path + "\x00")
		}
		input.WriteString(target[path])
		count++
	}
	if err == nil && count > 0 {
		_, err = checkpoint.Git(f.top).Feed(f.ctx, input.String(), "update-index", "-z", "--index-info")
	}
	if err != nil {
		f.remains("Left as it is: what git has staged, because %v", err)
	} else if count > 0 {
		f.restored("Restored: what git had staged")
	}
}

func (f refFixer) mayRestage(name string) bool {
	path := filepath.Join(f.top, name)
	_, isOwn := paths.Holder(f.folders, path)
	return isOwn && (f.move == nil || !f.move.holdsFile(path))
}

// unstage takes a step of the index back, for each path that is still as the step left it.
func (f refFixer) unstage(index staged, s step) error {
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

func (f refFixer) listVersion(v version) (staged, error) {
	if v.Kind == checkpoint.Absent {
		return staged{}, nil
	}
	file, err := os.CreateTemp("", "belay-index-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := v.with(func(content io.ReadSeeker) error {
		_, err := io.Copy(file, content)
		return err
	}); err != nil {
		return nil, err
	}
	return f.listIndex(file.Name())
}

// listIndex lists the repository's own index if file is empty.
func (f refFixer) listIndex(file string) (staged, error) {
	repo := checkpoint.Git(f.top)
	if file != "" {
		repo.Env = append(repo.Env, "GIT_INDEX_FILE="+file)
	}
	out, err := repo.Run(f.ctx, "ls-files", "--stage", "-z")
	index := staged{}
	for _, line := range git.Fields(out) {
		_, path, _ := strings.Cut(line, "\t")
		index[path] += line + "\x00"
	}
	return index, err
}
