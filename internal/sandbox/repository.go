package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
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
	if isSeparateFolder(own) {
		return repository{entry, own, own}
	}
	return repository{entry: entry}
}

// isSeparateFolder reports whether a git folder is one that `git init --separate-git-dir` makes. Another
// project's is named .git, or is bare.
func isSeparateFolder(own string) bool {
	settings, err := paths.ReadRegular(filepath.Join(own, "config"), 1<<20)
	return err == nil && !strings.Contains(filepath.ToSlash(own)+"/", "/.git/") && bytes.Contains(settings, []byte("bare = false"))
}

// top returns the top of the work tree.
func (r repository) top() string { return filepath.Dir(r.entry) }

// controlFiles returns the files through which a repository can make git run programs. Some may not exist.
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
	return append(files, filepath.Join(r.own, "commondir"), filepath.Join(r.own, "config.worktree"))
}

// forCommits returns the folders that a commit in one of belay's worktrees writes to. They do not contain
// the user's index, nor their branches and stash where git keeps those as files.
func (r repository) forCommits() []string {
	dirs := []string{r.own, filepath.Join(r.common, "objects"), filepath.Join(r.common, "lfs")}
	if tables := filepath.Join(r.common, "reftable"); paths.Exists(tables) { // it keeps all branches in one place
		return append(dirs, tables)
	}
	branches := worktree.BranchFolder(r.top())
	for _, refs := range []string{"refs/heads", "logs/refs/heads"} {
		dir := filepath.Join(r.common, refs, branches)
		_ = os.MkdirAll(dir, 0o755) // git removes it when it packs the branches
		dirs = append(dirs, dir)
	}
	return dirs
}

// hasInWorkTree reports whether a path is one that git could track.
func (r repository) hasInWorkTree(path string) bool {
	return r.own != "" && paths.Within(r.top(), path) && !paths.Within(r.entry, path) && !paths.Within(r.common, path)
}
