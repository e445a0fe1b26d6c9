package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/belay/belay/internal/atomicfile"
)

// This file checks that the disk can take a merge's results, before any of them is written.

// isProjectPath is false for a name that leaves the work tree or enters a git folder. git makes no
// such name, but a command can put one in a commit or in a merge's record.
func isProjectPath(files *os.Root, name string) bool {
	if !filepath.IsLocal(name) || path.Clean(name) != name || name == "." {
		return false
	}
	parts := strings.Split(filepath.ToSlash(name), "/")
	if slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") }) {
		return false
	}
	return !isSameFile(files, parts[0], ".git") // some file systems have further names for it
}

func isSameFile(files *os.Root, a, b string) bool {
	infoA, errA := files.Lstat(a)
	infoB, errB := files.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// obstacleAbove returns the file, link or nested repository that stands where a path needs a folder.
func obstacleAbove(files *os.Root, name string) string {
	above := path.Dir(name)
	if above == "." {
		return ""
	}
	if obstacle := obstacleAbove(files, above); obstacle != "" {
		return obstacle
	}
	info, err := files.Lstat(above)
	if err != nil {
		return ""
	}
	if _, err := files.Lstat(above + "/.git"); err == nil || !info.IsDir() {
		return above
	}
	return ""
}

// checkPlaces finds the conflicts between files and folders.
func (p *plan) checkPlaces() {
	isDeleted := func(name string) bool {
		result, changes := p.results[name]
		return changes && !result.exists()
	}
	for name, result := range p.results {
		if obstacle := obstacleAbove(p.files, name); obstacle != "" && !isDeleted(obstacle) {
			p.conflicts[name] = quote(obstacle) + " is a file, a link or another repository in your files, and a folder on the branch"
			continue
		}
		if info, _ := lstat(p.files, name); info == nil || !info.IsDir() || !result.exists() {
			continue
		}
		_ = fs.WalkDir(p.files.FS(), name, func(inside string, entry fs.DirEntry, err error) error {
			if err == nil && (entry.IsDir() || isDeleted(inside)) {
				return nil
			}
			p.conflicts[name] = "it is a file on the branch, and in your files a folder that holds " + quote(inside)
			return fs.SkipAll
		})
	}
}

// checkLetterCase refuses two names for one file, as on macOS. To delete one would delete the other.
func (p *plan) checkLetterCase(present []string) {
	byLowerCase := map[string]string{}
	for _, name := range present {
		if twin, found := byLowerCase[strings.ToLower(name)]; found && isSameFile(p.files, name, twin) {
			p.conflicts[name] = "this file system takes it for " + quote(twin) + "; merge the branch with git"
		}
		byLowerCase[strings.ToLower(name)] = name
	}
}

// checkWritable tries each file and folder, since only that finds what a sandbox forbids.
func (p *plan) checkWritable(steps []step) {
	tried := map[string]error{}
	for _, s := range steps {
		name := string(s.Name)
		folder := nearestFolder(p.files, name)
		if _, done := tried[folder]; !done {
			tried[folder] = tryFolder(p.files, folder)
		}
		if err := errors.Join(tried[folder], tryFile(p.files, name)); err != nil {
			p.conflicts[name] = "it cannot be written (" + causeOf(err) + "); if a sandbox protects it, merge outside the sandbox"
		} else if now, err := fingerprintOf(p.files, name); err != nil || now != s.Before {
			p.conflicts[name] = "it has changed during the merge"
		}
	}
}

func nearestFolder(files *os.Root, name string) string {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if info, _ := lstat(files, name); info != nil && info.IsDir() {
			break
		}
	}
	return name
}

// tryFolder starts a new file in a folder, and gives it up.
func tryFolder(files *os.Root, folder string) error {
	errWritable := errors.New("the folder is writable")
	err := atomicfile.Replace(files, filepath.Join(folder, "any"), 0o600, func(*os.File) error { return errWritable })
	if errors.Is(err, errWritable) {
		return nil
	}
	return err
}

// tryFile finds a file that is mounted read-only. One whose mode is read-only can still be replaced.
func tryFile(files *os.Root, name string) error {
	if info, _ := lstat(files, name); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := files.OpenFile(name, os.O_WRONLY, 0)
	if errors.Is(err, syscall.EROFS) {
		return err
	}
	if err == nil {
		return file.Close()
	}
	return nil
}

// causeOf returns an error's text without the path, which is not escaped there.
func causeOf(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err.Error()
	}
	return err.Error()
}
