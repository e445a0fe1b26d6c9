package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/internal/worktree"
)

// A repository is where git keeps a project's history. Its paths contain no symbolic link.
type repository struct {
	// entry is the project's .git, a folder or a file.
	entry string
	// own is the git folder with the index, and common the one with the objects. They differ in a linked
	// worktree.
	own, common string
}

// repositoryOf returns the repository that contains dir. One in the home folder counts only if the home
// folder is the project.
func repositoryOf(dir string) (repository, bool) {
	home := paths.Resolve(paths.Home("~"))
	for at := dir; at == dir || at != home && at != filepath.Dir(at); at = filepath.Dir(at) {
		entry := filepath.Join(at, ".git")
		info, err := os.Lstat(entry)
		switch {
		case err != nil && at == filepath.Dir(at):
			return repository{}, false
		case err != nil:
		case info.IsDir():
			return repository{entry, entry, entry}, true
		default:
			return linkedRepository(entry), true
		}
	}
	return repository{}, false
}

// linkedRepository follows a .git file only to a repository that points back, since a
// command could have written it to get at another folder.
func linkedRepository(entry string) repository {
	own := git.PathIn(entry)
	if own != "" && git.PathIn(filepath.Join(own, "gitdir")) == entry && filepath.Base(filepath.Dir(own)) == "worktrees" {
		return repository{entry, own, filepath.Dir(filepath.Dir(own))}
	}
	// A submodule's repository lies in that of a project above it.
	if top, _, isModule := strings.Cut(filepath.ToSlash(own), "/.git/modules/"); isModule && paths.Within(top, entry) {
		return repository{entry, own, own}
	}
	return repository{entry: entry}
}

// controlFiles returns the files through which a repository can make git run programs.
func (r repository) controlFiles() []string {
	var files []string
	if r.entry != r.own {
		files = append(files, r.entry)
	}
	if r.common == "" {
		return files
	}
	_ = os.Mkdir(filepath.Join(r.common, "hooks"), 0o755) // only what exists can be protected
	const pattern = "{,modules/*/,modules/*/*/,worktrees/*/}{hooks,config,config.worktree,commondir,gitdir}"
	matches, _ := doublestar.Glob(os.DirFS(r.common), pattern) // the pattern is good
	for _, match := range matches {
		if !strings.Contains(match, "/refs/") { // a branch may have such a name
			files = append(files, filepath.Join(r.common, match))
		}
	}
	return files
}

// forCommits returns the folders that a commit in a subagent's worktree writes to. They contain neither
// the user's index nor their branches and stash.
func (r repository) forCommits() []string {
	dirs := []string{r.own, filepath.Join(r.common, "objects"), filepath.Join(r.common, "lfs")}
	for _, refs := range []string{"refs/heads", "logs/refs/heads"} {
		dir := filepath.Join(r.common, refs, worktree.BranchFolder)
		_ = os.MkdirAll(dir, 0o755) // git removes it when it packs the branches
		dirs = append(dirs, dir)
	}
	return dirs
}

// tracks reports whether git's index has exactly this file's content. Such a file is no secret, since git
// shows it to anyone, and git fails if it cannot read the file.
func (r repository) tracks(path string) bool {
	content, err := paths.ReadRegular(path, 1<<20)
	if r.own == "" || err != nil {
		return false
	}
	name, _ := checkpoint.HashOf(bytes.NewReader(content), "") // memory does not fail
	index := filepath.Join(r.own, "index")
	if info, err := os.Stat(index); err != nil || !info.Mode().IsRegular() {
		return false
	}
	entries, _ := os.ReadFile(index) // then it tracks nothing
	return bytes.Contains(entries, []byte(name))
}
