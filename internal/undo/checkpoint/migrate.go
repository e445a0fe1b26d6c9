package checkpoint

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// v1TreeFile is where version 1 kept a session's tree: the top of its repository, and
// then JSON lines, of which a path's last one counts.
const v1TreeFile = "tree"

// migrateTree returns the tree of version 1, or nil. A command that runs through an upgrade
// is compared with it. Its copies are taken into the project's store.
func migrateTree(folder string, s *store) *tree {
	file, err := os.Open(filepath.Join(folder, v1TreeFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	var top Path
	// Version 1 did not look into .git, so all there is new only to the scan.
	entries, decoder := map[Path]Entry{".git": {Stat: Stat{Kind: nestedRepository}}}, json.NewDecoder(file)
	for err = decoder.Decode(&top); err == nil; {
		var line struct {
			Path Path `json:"path"`
			Entry
		}
		if err = decoder.Decode(&line); err == nil {
			entries[line.Path] = line.Entry
		}
	}
	stat, _ := Lstat(string(top)) // version 1 has no entry for it
	if !errors.Is(err, io.EOF) || top == "" {
		return nil
	}
	t := newTree()
	t.set(string(top), Entry{Stat: stat, Racy: true})
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		if e.Object != "" {
			if err := os.Link(filepath.Join(folder, "objects", e.Object.String()), s.object(e.Object)); errors.Is(err, os.ErrNotExist) {
				e.Blob = e.Object
			}
		}
		e.Racy = e.Racy || e.Kind == Folder // so that it is listed
		t.set(filepath.Join(string(top), string(name)), e)
	}
	return t
}
