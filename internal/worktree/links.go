package worktree

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// The rule "node_modules/" does not match a link of that name. If such a link were
// committed, a merge would put it in the place of the user's folder.

// A link is a symbolic link in a work tree.
type link struct{ name, target string }

// unstageLinks takes out of the index each link that is new since base and stands for an
// ignored folder, and returns those. It may put files in the folder scratch.
func unstageLinks(ctx context.Context, origin, staging git.Repo, base, scratch string) ([]link, error) {
	added, err := newLinks(ctx, staging, base)
	if err != nil || len(added) == 0 {
		return nil, err
	}
	rules, err := ignoreRulesOnly(staging, added, filepath.Join(scratch, "rules"))
	if err != nil {
		return nil, err
	}
	// A link stands for a folder if it has the folder's name, or leads to it.
	found := map[string]link{}
	for _, repo := range []git.Repo{rules, origin, staging} {
		byFolder := map[string][]link{}
		for _, l := range added {
			for _, place := range []string{filepath.Join(repo.Dir, l.name), paths.Resolve(filepath.Join(staging.Dir, l.name))} {
				if folder, ok := folderName(repo, place); ok {
					byFolder[folder] = append(byFolder[folder], l)
				}
			}
		}
		ignored, err := ignoredFolders(ctx, repo, slices.Collect(maps.Keys(byFolder)))
		if err != nil {
			return nil, err
		}
		for _, folder := range ignored {
			for _, l := range byFolder[folder] {
				found[l.name] = l
			}
		}
	}
	links := slices.DeleteFunc(added, func(l link) bool { return found[l.name] != l })
	return links, resetPaths(ctx, staging, base, slices.Collect(maps.Keys(found)))
}

// newLinks returns the links that the index has and base lacks, except links to files.
func newLinks(ctx context.Context, staging git.Repo, base string) (links []link, err error) {
	out, err := staging.Run(ctx, "diff-index", "--cached", "-z", "--no-renames", "--diff-filter=A", base, "--")
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(git.Fields(out), 2) {
		if !strings.HasPrefix(pair[0], ":000000 120000 ") {
			continue
		}
		place := filepath.Join(staging.Dir, pair[1])
		if info, err := os.Stat(place); err == nil && !info.IsDir() {
			continue
		}
		target, _ := os.Readlink(place) // it is only for the report
		links = append(links, link{pair[1], target})
	}
	return links, nil
}

// ignoreRulesOnly returns the repository with a work tree in dir that holds only the ignore files above
// these links. It is needed because git refuses questions about a path below a link.
func ignoreRulesOnly(repo git.Repo, links []link, dir string) (git.Repo, error) {
	var names []string
	for _, l := range links {
		names = append(names, l.name)
	}
	return rulesOnly(repo, ".gitignore", names, dir)
}

// rulesOnly returns the repository with a work tree in dir. That holds only the folders above these
// paths, each with its file of this name, such as .gitignore.
func rulesOnly(repo git.Repo, rulesFile string, names []string, dir string) (git.Repo, error) {
	done := map[string]bool{}
	for _, name := range names {
		for above := path.Dir(name); !done[above]; above = path.Dir(above) {
			done[above] = true
			if err := os.MkdirAll(filepath.Join(dir, above), 0o700); err != nil {
				return repo, err
			}
			from := filepath.Join(repo.Dir, above, rulesFile)
			if info, err := os.Lstat(from); err != nil || !info.Mode().IsRegular() {
				continue
			}
			rules, err := os.ReadFile(from)
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, above, rulesFile), rules, 0o600)
			}
			if err != nil {
				return repo, err
			}
		}
	}
	repo.Env = append(slices.Clip(repo.Env), "GIT_DIR="+repo.Folder(), "GIT_WORK_TREE="+dir)
	repo.Dir = dir
	return repo, nil
}

// folderName returns git's name for a path inside a work tree, unless the path goes through a link.
func folderName(repo git.Repo, place string) (name string, ok bool) {
	name, err := filepath.Rel(repo.Dir, place)
	return filepath.ToSlash(name), err == nil && name != "." && filepath.IsLocal(name) && paths.Resolve(place) == place
}

// ignoredFolders returns the folders in which git would ignore a new file. That also finds the rule
// "data/*", and a folder that ignores itself, as a virtualenv does.
func ignoredFolders(ctx context.Context, repo git.Repo, folders []string) (ignored []string, err error) {
	const newFile = "/belay-new-file"
	var asked []string
	for _, folder := range folders {
		asked = append(asked, folder+newFile)
	}
	files, err := repo.Ignored(ctx, asked)
	for _, name := range files {
		ignored = append(ignored, strings.TrimSuffix(name, newFile))
	}
	return ignored, err
}

// resetPaths gives these paths in the index what base has there, such as a folder's ".keep".
func resetPaths(ctx context.Context, staging git.Repo, base string, names []string) error {
	if err := updateIndex(ctx, staging, names, "--force-remove"); err != nil {
		return err
	}
	for some := range slices.Chunk(names, 100) { // a command line has a limit
		entries, err := staging.Run(ctx, append([]string{"ls-tree", "-r", "-z", base, "--"}, some...)...)
		if err == nil {
			_, err = staging.Feed(ctx, entries, "update-index", "-z", "--index-info")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
