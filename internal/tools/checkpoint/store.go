package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/belay/belay/internal/atomicfile"
)

// maxFile is the size of the largest content that is kept.
const maxFile = 16 << 20

var (
	errSpace    = fmt.Errorf("the files that git does not have take more than %d MiB", maxSpace>>20)
	errTooLarge = fmt.Errorf("it is larger than %d MiB", maxFile>>20)
)

// readContent returns a file's bytes, or where a link leads.
func readContent(path string, s stat) ([]byte, error) {
	if s.Kind == Link {
		target, err := os.Readlink(path)
		return []byte(target), err
	}
	if s.Size > maxFile {
		return nil, errTooLarge
	}
	return os.ReadFile(path)
}

// A store is the contents and the checkpoints in a tracker's folder.
type store struct {
	folder string
	used   atomic.Int64
}

// A record is a checkpoint's file.
type record struct {
	Top     relPath  `json:"top"`
	Changes []change `json:"changes"`
}

func openStore(folder string) (*store, error) {
	s := &store{folder: folder}
	for _, size := range s.sizes() {
		s.used.Add(size)
	}
	return s, errors.Join(os.MkdirAll(s.object(""), 0o700), os.MkdirAll(s.checkpoint(""), 0o700))
}

func (s *store) object(name string) string     { return filepath.Join(s.folder, "objects", name) }
func (s *store) checkpoint(name string) string { return filepath.Join(s.folder, "changes", name) }

func (s *store) sizes() map[string]int64 {
	sizes := map[string]int64{}
	entries, _ := os.ReadDir(s.object("")) // there may be none
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			sizes[e.Name()] = info.Size()
		}
	}
	return sizes
}

func (s *store) has(name string) bool {
	_, err := os.Stat(s.object(name))
	return err == nil
}

// put may go over the budget by as much again, until the scan's end prunes the store.
func (s *store) put(name string, data []byte) error {
	if info, err := os.Stat(s.object(name)); err == nil && info.Size() == int64(len(data)) {
		return nil
	}
	if s.used.Add(int64(len(data))) > 2*maxSpace {
		return errSpace
	}
	return os.WriteFile(s.object(name), data, 0o600) // get checks it
}

func (s *store) get(name string) ([]byte, error) {
	if name == "" {
		return nil, fmt.Errorf("it was larger than %d MiB or unreadable, so no copy was kept", maxFile>>20)
	}
	data, err := os.ReadFile(s.object(name))
	if err != nil || objectName(data, len(name)) != name {
		return nil, errors.New("the copy of its old content is missing or damaged")
	}
	return data, nil
}

// save stores a checkpoint, with the old contents that only git has: its gc may take those.
func (s *store) save(ctx context.Context, repo *repository, changes []change) (name string, err error) {
	var borrowed []string
	for _, c := range changes {
		if c.Before.Object != "" && !s.has(c.Before.Object) {
			borrowed = append(borrowed, c.Before.Object)
		}
	}
	if borrowed != nil {
		if err := repo.contents(ctx, borrowed, s.put); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(record{relPath(repo.Dir), changes})
	if err != nil {
		return "", err
	}
	name = fmt.Sprintf("%020d.json", time.Now().UnixNano())
	return name, atomicfile.Write(s.checkpoint(name), data)
}

func (s *store) read(name string) (r record, err error) {
	data, err := os.ReadFile(s.checkpoint(name))
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(data, &r)
	return r, err
}

// prune keeps the contents of these entries, and of as many of the newest checkpoints
// as fit in half the budget, but at least of one. What it fails to remove goes with the session.
func (s *store) prune(entries map[relPath]entry) {
	unneeded := s.sizes()
	var used int64
	keep := func(name string) {
		used += unneeded[name]
		delete(unneeded, name)
	}
	for _, e := range entries {
		keep(e.Object)
	}
	checkpoints, _ := os.ReadDir(s.checkpoint(""))
	for i, file := range slices.Backward(checkpoints) {
		if used > maxSpace/2 && i < len(checkpoints)-1 {
			_ = os.Remove(s.checkpoint(file.Name()))
			continue
		}
		r, _ := s.read(file.Name())
		for _, c := range r.Changes {
			keep(c.Before.Object)
		}
	}
	for name := range unneeded {
		_ = os.Remove(s.object(name))
	}
	s.used.Store(used)
}
