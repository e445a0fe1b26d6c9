package coding

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/tools/search"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A searcher makes the tools that find files, by name and by content.
type searcher struct{ names locator }

type globInput struct{ Pattern, Path string }

func (s searcher) globTool() tool.Tool {
	return typed.Tool[globInput]{
		Name: "glob", Page: description("glob"), Parallel: true,
		Display: func(in globInput) session.Display {
			return s.names.display("Find "+in.Pattern+" in", session.Searching, in.Path, 0)
		},
		Prepare: func(_ context.Context, in globInput) (tool.Action, error) {
			// A pattern that leaves the folder names another, which is the one to ask about.
			if base, rest := doublestar.SplitPattern(filepath.ToSlash(in.Pattern)); filepath.IsAbs(paths.ThisSystem.Native(base)) || strings.HasPrefix(base, "~") {
				in.Path, in.Pattern = base, "./"+rest
			} else if strings.Contains(base, "..") {
				in.Path, in.Pattern = filepath.Join(in.Path, base), "./"+rest
			}
			f := s.names.file(in.Path)
			return reading(f, func(ctx context.Context) (tool.Result, error) { return s.glob(ctx, f, in.Pattern) }), nil
		},
	}.Build()
}

func (s searcher) glob(ctx context.Context, f undo.File, pattern string) (tool.Result, error) {
	const most = 1000
	if info, err := os.Stat(f.Real); err == nil && !info.IsDir() {
		return tool.Result{}, fmt.Errorf("%s is not a folder", f.Path)
	}
	files, err := treeOf(f, pattern).Files(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	policy := s.names.policy()
	var list listing
	for path := range files {
		if policy.JudgeFound(nameBelow(f, path), path).Refusal != nil {
			continue
		}
		list.cut = len(list.lines) == most
		if list.cut || !list.add(s.names.listed(nameBelow(f, path))) {
			break
		}
	}
	return list.result("No file matches.", "narrow the pattern or the path"), ctx.Err()
}

func treeOf(f undo.File, glob string) search.Tree {
	tree := search.Tree{Dir: f.Real, Project: f.Real, Glob: glob}
	if f.InProject {
		tree.Project = f.Root
	}
	return tree
}

// nameBelow returns the name that the editor knows for a path at or below f.Real.
func nameBelow(f undo.File, path string) string {
	if f.Path == f.Real {
		return path
	}
	return filepath.Join(f.Path, path[len(f.Real):])
}

// A listing stops taking lines before the limit of a result, so that it is not cut in the middle.
type listing struct {
	lines, notes []string
	size         int
	cut          bool
}

func (l *listing) add(line string) bool {
	l.size += len(line) + 1
	if l.size > maxBytes-2000 || len(l.lines) >= maxLines-10 {
		l.cut = true
		return false
	}
	l.lines = append(l.lines, line)
	return true
}

func (l *listing) result(ifEmpty, advice string) tool.Result {
	lines := l.lines
	if l.cut {
		lines = append(lines, "[Cut here, as there are more; "+advice+".]")
	} else if lines == nil {
		lines = []string{ifEmpty}
	}
	return tool.Text(strings.Join(append(lines, l.notes...), "\n"))
}
