// Package search finds files by name and lines by pattern, among the files that git does not ignore.
package search

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Tree is the files below a folder, hidden ones too, without .git, links and
// what is ignored. The folder itself is searched even if it is ignored.
type Tree struct {
	Dir string
	// Project is how far up .gitignore files count if Dir is in no repository.
	Project string
	// Glob narrows the files, unless it is empty. Without a slash it names files
	// at any depth, and after "!" it names those to leave out.
	Glob string
}

// Files returns the absolute paths, sorted by name within each folder. The
// sequence ends early if ctx does.
func (t Tree) Files(ctx context.Context) (iter.Seq[string], error) {
	glob, negated := strings.CutPrefix(t.Glob, "!")
	if !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("%q is not a valid glob; check its brackets and braces", t.Glob)
	}
	if _, err := os.ReadDir(t.Dir); err != nil {
		return nil, err
	}
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	named := newPattern(glob)
	prefix, rules := inherited(t.Dir, t.Project)
	enter := func(folder string) bool { return negated || named.mayMatchIn(folder[len(prefix):]) }
	return func(yield func(string) bool) {
		walk(ctx, filepath.Clean(t.Dir), prefix, rules, enter, func(file, name string) bool {
			return glob != "" && named.matches(name[len(prefix):]) == negated || yield(file)
		})
	}, nil
}

const separator = string(filepath.Separator)

// walk calls visit with each file's path, and its name as ignore rules see it: relative to the top, with
// slashes. prefix is that name for dir. enter picks folders by that name.
func walk(ctx context.Context, dir, prefix string, rules ignores, enter func(name string) bool, visit func(file, name string) bool) bool {
	entries, _ := os.ReadDir(dir) // one unreadable folder must not fail the search
	for _, e := range entries {
		if e.Name() == ".git" || e.Name() == ".gitignore" {
			rules = rules.enter(dir, prefix)
			break
		}
	}
	below := strings.TrimSuffix(dir, separator) + separator // filepath.Join would clean the whole path for each file
	for _, e := range entries {
		name := prefix + e.Name()
		switch {
		case e.Name() == ".git" || rules.ignore(name, e.IsDir()):
		case e.IsDir() && !enter(name):
		case e.IsDir() && !walk(ctx, below+e.Name(), name+"/", rules, enter, visit),
			e.Type().IsRegular() && !visit(below+e.Name(), name):
			return false
		}
	}
	return ctx.Err() == nil
}

// A pattern is a glob for a whole relative path or, without a slash, its last name.
type pattern struct {
	glob     string
	anchored bool
	// start and end are plain text with which every match starts and ends. They rule out most names cheaply.
	start, end string
}

func newPattern(glob string) pattern {
	const special = `*?[]{}\/` // a slash next to ** need not be in the name
	p := pattern{glob: strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), anchored: strings.Contains(glob, "/")}
	p.start = p.glob[:strings.IndexAny(p.glob+"*", special)]
	p.end = p.glob[strings.LastIndexAny(p.glob, special)+1:]
	return p
}

func (p *pattern) matches(name string) bool {
	if !strings.HasSuffix(name, p.end) {
		return false
	}
	if !p.anchored {
		name = name[strings.LastIndexByte(name, '/')+1:]
	}
	return strings.HasPrefix(name, p.start) && doublestar.MatchUnvalidated(p.glob, name)
}

// mayMatchIn is false for a folder outside the pattern's fixed prefix, or deeper than the pattern reaches.
func (p *pattern) mayMatchIn(folder string) bool {
	if !p.anchored {
		return true
	}
	if !strings.Contains(p.glob, "**") && strings.Count(folder, "/") >= strings.Count(p.glob, "/") {
		return false
	}
	fixed := p.glob
	if i := strings.IndexAny(fixed, `*?[{\`); i >= 0 {
		fixed = fixed[:i]
	}
	return strings.HasPrefix(fixed, folder+"/") || strings.HasPrefix(folder, fixed)
}
