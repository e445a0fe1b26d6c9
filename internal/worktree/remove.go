package worktree

import (
	"io/fs"
	"os"
	"path"

	"golang.org/x/sync/errgroup"
)

const (
	// removers is how many folders are removed at a time.
	removers = 8
	// enoughFolders is how many folders the work is split into, so that one large folder matters little.
	enoughFolders = 4 * removers
)

// removeAll is [os.RemoveAll], but faster for many files.
func removeAll(dir string) error {
	removeSubfolders(dir)
	return os.RemoveAll(dir)
}

// removeSubfolders removes most of what is in dir, in parallel. It never follows a link out of dir, nor
// dir itself if that is one. What it cannot remove stays.
func removeSubfolders(dir string) {
	named, err := os.Lstat(dir)
	if err != nil || !named.IsDir() {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	if opened, err := root.Stat("."); err != nil || !os.SameFile(named, opened) {
		return
	}
	var removing errgroup.Group
	removing.SetLimit(removers)
	for _, folder := range split(root.FS()) {
		removing.Go(func() error { return root.RemoveAll(folder) })
	}
	_ = removing.Wait() // the caller meets the same error
}

// split returns enough folders, none of them within another. It returns none if there are too few.
func split(files fs.FS) []string {
	folders := []string{"."}
	for len(folders) > 0 && len(folders) < enoughFolders {
		parent := folders[0]
		folders = folders[1:]
		entries, _ := fs.ReadDir(files, parent) // then it is not split
		for _, entry := range entries {
			if entry.IsDir() {
				folders = append(folders, path.Join(parent, entry.Name()))
			}
		}
	}
	return folders
}
