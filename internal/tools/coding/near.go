package coding

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/undo"
)

const (
	// nearTime bounds the search for near names, and maxNear how many are suggested.
	nearTime, maxNear = 300 * time.Millisecond, 3
	// minLikeness is how alike two files' names must be.
	minLikeness = 0.6
)

// nearNames returns the end of an error about a missing file: the project's files that
// the model may have meant.
func nearNames(ctx context.Context, names locator, missing undo.File) string {
	if !missing.InProject {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, nearTime)
	defer cancel()
	root := names.file(missing.Root)
	files, err := treeOf(root, "").Files(ctx)
	if err != nil {
		return ""
	}
	name := strings.ToLower(filepath.Base(missing.Real))
	scores := map[string]float64{}
	for path := range files {
		if score := textedit.Likeness(name, strings.ToLower(filepath.Base(path))); score >= minLikeness {
			scores[path] = score + textedit.Likeness(missing.Real[len(root.Real):], path[len(root.Real):])/2
		}
	}
	best := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	policy := names.policy()
	var near []string
	for _, path := range best {
		if len(near) < maxNear && policy.JudgeFound(path, path).Refusal == nil {
			near = append(near, names.listed(path))
		}
	}
	if near == nil {
		return ""
	}
	return "; near names: " + strings.Join(near, ", ")
}
