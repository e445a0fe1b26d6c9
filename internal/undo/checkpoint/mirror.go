package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// A mirror is a folder of hard links to the objects of a project's repositories. git never
// changes an object's file, so the links keep a history through `rm -rf` and `git gc`, and
// take no space until then. On another file system, they are copies.
type mirror struct {
	store  *store
	folder string
	// copied counts the bytes that could not be linked.
	copied *atomic.Int64
}

// file returns where the mirror has a file of a folder of objects.
func (m mirror) file(folder, name string) string {
	return filepath.Join(m.folder, "objects", filepath.Base(folder), name)
}

// add links the files of a folder of objects into the mirror, and returns the hash of their list.
// That is empty if one of them could not be kept.
func (m mirror) add(folder string, copyBudget int64) Hash {
	names, err := namesIn(folder)
	if err != nil || os.MkdirAll(m.file(folder, ""), 0o700) != nil {
		return ""
	}
	handle, err := openFolder(folder)
	if err != nil {
		return ""
	}
	defer handle.close()
	keptFolder := m.file(folder, "")
	kept, _ := namesIn(keptFolder) // then each is tried
	slices.Sort(kept)
	slices.Sort(names)
	var list bytes.Buffer
	for _, name := range names {
		stat, err := handle.lstat(name)
		if err != nil || stat.Kind != File || !isObjectFile(name) {
			continue
		}
		if _, isKept := slices.BinarySearch(kept, name); !isKept {
			source := folder + separator + name
			if err := m.link(source, keptFolder+separator+name, stat.Size, copyBudget); err != nil && paths.Exists(source) {
				return ""
			}
		}
		// The inode tells a file that a command has replaced, as `sed -i` does.
		fmt.Fprintf(&list, "%s %d %d\n", name, stat.Size, stat.Inode)
	}
	name, _ := m.store.put(bytes.NewReader(list.Bytes())) // then it is empty
	return name
}

// isObjectFile is false of the files among the packs that git writes anew under one name.
func isObjectFile(name string) bool {
	return !isGitScratch(name) && !strings.HasPrefix(name, "multi-pack-index") && !strings.ContainsAny(name, " \n")
}

var errNoRoom = errors.New("there is no room for a copy")

func (m mirror) link(source, kept string, size, copyBudget int64) error {
	m.store.added.Add(size)
	if err := os.Link(source, kept); err == nil || errors.Is(err, os.ErrExist) {
		return nil
	}
	if m.copied.Add(size) > copyBudget {
		m.copied.Add(-size)
		m.store.added.Add(-size)
		return errNoRoom
	}
	return copyObject(source, kept)
}

// copyObject gives the copy its name only once it is whole.
func copyObject(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	draft, err := os.CreateTemp(filepath.Dir(to), "tmp_") // a name that git passes over
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, source)
	if err = errors.Join(err, draft.Chmod(0o444), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), to)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // the first error is the one to tell
	}
	return err
}

// listed returns the lines of a list of objects.
func (m mirror) listed(list Hash) []string {
	if list == "" {
		return nil
	}
	data, _ := os.ReadFile(m.store.object(list)) // then it names none
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// lost returns the names of the files that a change has taken from a folder of objects.
func (m mirror) lost(c Change) (names []string) {
	if c.Before.Kind != Objects {
		return nil
	}
	after := m.listed(c.After.Object)
	for _, line := range m.listed(c.Before.Object) {
		if _, stays := slices.BinarySearch(after, line); !stays {
			names = append(names, strings.Fields(line)[0])
		}
	}
	return names
}

// restore puts back the objects that a change has removed or damaged, and counts them.
func (m mirror) restore(c Change) (count int, err error) {
	folder := string(c.Path)
	for _, name := range m.lost(c) {
		kept, path := m.file(folder, name), filepath.Join(folder, name)
		if sameBytes(kept, path) {
			continue
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return count, err
		}
		if os.Link(kept, path) != nil {
			if err := copyObject(kept, path); err != nil {
				return count, err
			}
		}
		count++
	}
	return count, nil
}

func sameBytes(a, b string) bool {
	var names [2]Hash
	for i, path := range []string{b, a} {
		stat, err := Lstat(path)
		if err != nil || withContent(path, stat, func(content io.ReadSeeker) (err error) {
			names[i], err = HashOf(content, "")
			return err
		}) != nil {
			return false
		}
	}
	return names[0] == names[1]
}

// removalFolder is the folder of the objects that pruning is about to remove.
func (m mirror) removalFolder() string { return filepath.Join(m.folder, "leaving") }

// noteSource lets git look in a repository itself for what the mirror lacks, such as the
// objects that this repository has from another.
func (m mirror) noteSource(gitFolder string) error {
	name := filepath.Join(m.folder, "objects", "info", "alternates")
	known, _ := os.ReadFile(name) // there may be none
	line := strconv.Quote(filepath.Join(gitFolder, "objects")) + "\n"
	if bytes.Contains(known, []byte(line)) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, append(known, line...), 0o600)
}

// git returns how to run git on the mirror, for the blobs whose hashes are of the same algorithm as like.
func (m mirror) git(like Hash) (git.Repo, error) {
	format := "sha1"
	if len(like) == sha256.Size {
		format = "sha256"
	}
	// git wants a repository around its objects, and one for each algorithm.
	folder := filepath.Join(m.folder, format)
	repo := git.Repo{Dir: folder, Env: []string{"GIT_DIR=.", "GIT_OBJECT_DIRECTORY=" + filepath.Join(m.folder, "objects"), "GIT_NO_REPLACE_OBJECTS=1"}}
	if paths.Exists(filepath.Join(folder, "HEAD")) {
		return repo, nil
	}
	config := "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = " + format + "\n"
	return repo, errors.Join(
		os.MkdirAll(filepath.Join(folder, "refs"), 0o700),
		os.WriteFile(filepath.Join(folder, "config"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(folder, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
}

// lacks returns the entries whose blobs the mirror does not have. They are of one algorithm.
func (m mirror) lacks(ctx context.Context, entries []Entry) (missing []Entry, err error) {
	repo, err := m.git(entries[0].Blob)
	if err != nil {
		return nil, err
	}
	var input strings.Builder
	for _, e := range entries {
		input.WriteString(e.Blob.String() + "\n")
	}
	out, err := repo.Feed(ctx, input.String(), "cat-file", "--batch-check=%(objecttype)")
	for i, answer := range strings.Split(out, "\n") {
		if answer != "blob" && i < len(entries) {
			missing = append(missing, entries[i])
		}
	}
	return missing, err
}
