package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
)

const treeFile = "tree"

// A tree is a project as of the last scan.
type tree struct {
	repo    *repository
	store   *store
	skip    relPath
	entries map[relPath]entry
	// listings spare a scan the reading of folders that have not changed.
	listings map[relPath]listing
	// logged counts the lines of the tree's file.
	logged int
	// scanned is set once the entries are those of a scan, which in a new project finds none.
	scanned bool
}

// A line is one of the tree's file. An empty entry removes the path.
type line struct {
	Path relPath `json:"path"`
	entry
}

func openTree(ctx context.Context, top string, opts Options) (*tree, error) {
	repo, err := openRepository(ctx, top)
	if err != nil {
		return nil, err
	}
	objects, err := openStore(opts.Folder)
	if err != nil {
		return nil, err
	}
	t := &tree{repo: repo, store: objects, entries: map[relPath]entry{}, listings: map[relPath]listing{}}
	if skip, err := filepath.Rel(top, paths.Resolve(opts.Skip)); err == nil {
		t.skip = relPath(filepath.ToSlash(skip))
	}
	t.load()
	return t, nil
}

func (t *tree) abs(p relPath) string {
	return t.repo.Dir + string(filepath.Separator) + filepath.FromSlash(string(p))
}

// load takes a file that is cut short, or is another project's, for none: a path that
// it lacked would pass for a new one.
func (t *tree) load() {
	file, err := os.Open(filepath.Join(t.store.folder, treeFile))
	if err != nil {
		return
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	var top relPath
	for err = decoder.Decode(&top); err == nil && string(top) == t.repo.Dir; t.logged++ {
		var l line
		if err = decoder.Decode(&l); err == nil {
			t.set(l.Path, l.entry)
		}
	}
	if t.scanned = errors.Is(err, io.EOF) && string(top) == t.repo.Dir; !t.scanned {
		clear(t.entries)
		t.logged = 0
	}
}

func (t *tree) set(p relPath, e entry) {
	if e.Kind != Folder {
		delete(t.listings, p)
	}
	if e.Kind == Absent {
		delete(t.entries, p)
	} else {
		t.entries[p] = e
	}
}

// apply takes a scan's changes in, and stores them.
func (t *tree) apply(changes []change) error {
	t.scanned = true
	var data bytes.Buffer
	encoder := json.NewEncoder(&data) // it cannot fail on these types
	for _, c := range changes {
		t.set(c.Path, c.After)
	}
	if t.store.used.Load() > maxSpace {
		if t.store.prune(t.entries); t.store.used.Load() > maxSpace {
			return errSpace
		}
	}
	name := filepath.Join(t.store.folder, treeFile)
	if t.logged == 0 || t.logged > 2*len(t.entries)+1000 {
		_ = encoder.Encode(relPath(t.repo.Dir))
		for p, e := range t.entries {
			_ = encoder.Encode(line{p, e})
		}
		t.logged = len(t.entries)
		return atomicfile.Write(name, data.Bytes())
	}
	for _, c := range changes {
		_ = encoder.Encode(line{c.Path, c.After})
	}
	t.logged += len(changes)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data.Bytes())
	return errors.Join(err, file.Close())
}
