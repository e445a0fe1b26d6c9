package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// ForPaths returns the instructions that hold once a call has named these paths, beyond those that always
// do: those of the subfolders that lead there, and the rules whose globs match.
// dir is where the session works, which may be a worktree's copy of the folder that f was loaded for.
func (f Files) ForPaths(dir string, named []string, policy permission.Policy) Files {
	var folders []string
	for _, path := range named {
		folders = append(folders, foldersBelow(dir, path)...)
	}
	slices.Sort(folders)
	l := loader{root: dir}
	for _, folder := range slices.Compact(folders) {
		l.instructions(folder)
		if settings := filepath.Join(folder, ".claude", "settings.json"); paths.Exists(settings) {
			l.Problems = append(l.Problems, "The rules and hooks in "+settings+" hold only for a session that is opened in that folder or below.")
		}
	}
	below := l.withoutForbiddenLinks(policy)
	below.Instructions = slices.DeleteFunc(below.Instructions, func(i Instructions) bool {
		return i.Timing == OnMention || i.Timing == ForFiles && !slices.ContainsFunc(named, i.matches)
	})
	below = below.imported(policy, f)

	var inOrigin []string
	for _, path := range named {
		if relative, err := filepath.Rel(dir, path); err == nil {
			inOrigin = append(inOrigin, filepath.Join(f.dir, relative))
		}
	}
	matched := slices.DeleteFunc(f.Timed(ForFiles), func(i Instructions) bool { return !slices.ContainsFunc(inOrigin, i.matches) })
	below.Instructions = slices.Concat(matched, slices.DeleteFunc(below.Instructions, func(i Instructions) bool { return i.Text == "" }))
	return below
}

// InFolders returns the instructions of folders that lie below the one that f was loaded for.
func (f Files) InFolders(folders []string, policy permission.Policy) Files {
	l := loader{root: f.dir}
	for _, folder := range folders {
		l.instructions(folder)
	}
	return l.withoutForbiddenLinks(policy).imported(policy, f)
}

func (i Instructions) matches(path string) bool {
	return paths.Within(i.Folder, path) && matchGlobs(i.Globs, filepath.ToSlash(paths.Short(i.Folder, path)))
}

// Files says which files the instructions hold for, in words that follow "for".
func (i Instructions) Files() string {
	if i.Timing == ForFiles {
		return "the files in " + i.Folder + " that match " + strings.Join(i.Globs, ", ")
	}
	return "the files in " + i.Folder
}
