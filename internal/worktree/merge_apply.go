package worktree

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/atomicfile"
)

// A step changes one of the user's files. It is stored in the merge's record.
type step struct {
	// Name is in bytes, since JSON's strings cannot hold every name.
	Name   []byte      `json:"name"`
	Before fingerprint `json:"before"`
	After  fingerprint `json:"after"`
}

// canResume reports whether a merge that was cut off can go on: each file is as before its step, or as
// after it, and the new files are whole.
func (m *merge) canResume(steps []step) bool {
	staged, err := m.openStaged()
	if err != nil {
		return false
	}
	defer staged.Close()
	return !slices.ContainsFunc(steps, func(s step) bool {
		name := string(s.Name)
		now, errNow := fingerprintOf(m.files, name)
		next, errNext := fingerprintOf(staged, name)
		isKnown := errNow == nil && (now == s.Before || now == s.After)
		return !isProjectPath(m.files, name) || !isKnown || errNext != nil || next != s.After
	})
}

// openStaged follows no link out of the git folder, which sandboxed commands can write.
func (m *merge) openStaged() (*os.Root, error) {
	folder, err := os.OpenRoot(m.repo.Folder())
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.OpenRoot(filepath.Join(filepath.Base(m.scratch), stagedFolder))
}

// apply records the steps, and takes them. It does not watch a context: to finish is better than to stop.
func (m *merge) apply(pending pendingMerge) error {
	if len(pending.Steps) > 0 {
		if err := m.writeRecord(mergeRecord{Merged: m.readRecord().Merged, Pending: &pending}); err != nil {
			return err
		}
		if err := m.takeSteps(pending.Steps); err != nil {
			return fmt.Errorf("the merge of %s has stopped half way; mend this, and merge again to finish it: %w", quote(m.branch), err)
		}
	}
	if err := m.writeRecord(mergeRecord{Merged: pending.Tip}); err != nil {
		return err
	}
	_ = os.RemoveAll(m.scratch) // or the next merge does
	return nil
}

// takeSteps writes before it deletes, so that a renamed file always has one of its names. Only a file that
// needs a deleted one's place comes after.
func (m *merge) takeSteps(steps []step) error {
	staged, err := m.openStaged()
	if err != nil {
		return err
	}
	defer staged.Close()
	var early, deletions, late []step
	for _, s := range steps {
		info, _ := lstat(m.files, string(s.Name))
		switch {
		case s.After == nothing:
			deletions = append(deletions, s)
		case info != nil && info.IsDir(), obstacleAbove(m.files, string(s.Name)) != "":
			late = append(late, s)
		default:
			early = append(early, s)
		}
	}
	for _, s := range slices.Concat(early, deletions, late) {
		if s.After == nothing {
			err = m.deleteFile(string(s.Name))
		} else {
			err = m.writeFile(staged, string(s.Name))
		}
		if err != nil {
			return fmt.Errorf("%s: %s", quote(string(s.Name)), causeOf(err))
		}
	}
	for _, s := range deletions {
		m.removeEmptyFolders(path.Dir(string(s.Name)))
	}
	return nil
}

func (m *merge) deleteFile(name string) error {
	info, err := lstat(m.files, name)
	if info == nil || info.IsDir() {
		return err
	}
	return m.files.Remove(name)
}

func (m *merge) writeFile(staged *os.Root, name string) error {
	if obstacle := obstacleAbove(m.files, name); obstacle != "" {
		return fmt.Errorf("%s is in its way", quote(obstacle))
	}
	if err := m.files.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	old, err := lstat(m.files, name)
	if old != nil && old.IsDir() {
		err = removeEmptyTree(m.files, name)
	}
	if err != nil {
		return err
	}
	next, err := staged.Lstat(name)
	if err != nil {
		return err
	}
	if next.Mode()&fs.ModeSymlink == 0 {
		return copyContent(staged, m.files, name, permissionsFor(old, next))
	}
	target, err := staged.Readlink(name)
	if err != nil {
		return err
	}
	return atomicfile.ReplaceWithLink(m.files, filepath.FromSlash(name), target)
}

// permissionsFor keeps those of the old file, which may be nil, except for whether it is executable.
func permissionsFor(old, next fs.FileInfo) fs.FileMode {
	if old == nil || !old.Mode().IsRegular() {
		return next.Mode().Perm()
	}
	perm := old.Mode().Perm()
	switch {
	case isExecutable(perm) == isExecutable(next.Mode()):
		return perm
	case isExecutable(perm):
		return perm &^ 0o111
	}
	return perm | (perm&0o444)>>2 // for whoever can read it
}

// removeEmptyTree fails if it meets anything but folders.
func removeEmptyTree(files *os.Root, folder string) error {
	entries, _ := fs.ReadDir(files.FS(), folder) // Remove then fails too
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeEmptyTree(files, path.Join(folder, entry.Name())); err != nil {
				return err
			}
		}
	}
	return files.Remove(folder)
}

// removeEmptyFolders removes a folder and those above it, up to the first that holds something.
func (m *merge) removeEmptyFolders(folder string) {
	for ; folder != "." && folder != m.keptFolder; folder = path.Dir(folder) {
		if info, _ := lstat(m.files, folder); info != nil && (!info.IsDir() || m.files.Remove(folder) != nil) {
			return
		}
	}
}
