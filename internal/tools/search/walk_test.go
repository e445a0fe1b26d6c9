package search

import (
	"context"
	"slices"
	"testing"
)

// A folderCounter relies on the walk's asking its context once in each folder.
type folderCounter struct {
	context.Context
	folders int
}

func (c *folderCounter) Err() error {
	c.folders++
	return nil
}

func TestAGlobEntersOnlyFoldersThatCanMatch(t *testing.T) {
	dir := plant(t, map[string]string{"a/b/x.go": "", "a/b/c/x.go": "", "a/bb/x.go": "", "z/y/x.go": "", "x.go": ""})
	for glob, want := range map[string]struct{ files, folders int }{
		"a/b/**": {2, 4}, "a/b/*.go": {1, 3}, "a/b*/x.go": {2, 4}, "./*.go": {1, 1}, "a/b/c/x.go": {1, 4},
		"{a/b,z/y}/x.go": {2, 7}, "*.go": {5, 7}, "!a/b/**": {3, 7},
	} {
		counter := &folderCounter{Context: t.Context()}
		files, err := Tree{Dir: dir, Project: dir, Glob: glob}.Files(counter)
		must(t, err)
		if found := slices.Collect(files); len(found) != want.files || counter.folders != want.folders {
			t.Errorf("%s: found %v in %d folders, want %+v", glob, found, counter.folders, want)
		}
	}
}
