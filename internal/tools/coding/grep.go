package coding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/tools/search"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

type grepInput struct {
	Pattern, Path, Glob string
	IgnoreCase          bool `json:"ignore_case"`
	Literal             bool
	FilesOnly           bool `json:"files_only"`
	Context, Limit      int
}

func (s searcher) grepTool() tool.Tool {
	return typed.Tool[grepInput]{
		Name: "grep", Page: description("grep"), Parallel: true,
		Display: func(in grepInput) session.Display {
			return s.names.display("Search for "+in.Pattern+" in", session.Searching, in.Path, 0)
		},
		Prepare: func(_ context.Context, in grepInput) (tool.Action, error) {
			if in.Pattern == "" {
				return tool.Action{}, errors.New("the pattern is empty; to list files, use glob")
			}
			f := s.names.file(in.Path)
			return reading(f, func(ctx context.Context) (tool.Result, error) { return s.grep(ctx, f, in) }), nil
		},
	}.Build()
}

func (in grepInput) query() search.Query {
	q := search.Query{Pattern: in.Pattern, Around: min(max(in.Context, 0), 50), Limit: min(cmp.Or(max(in.Limit, 0), 200), maxLines)}
	if in.Literal {
		q.Pattern = regexp.QuoteMeta(q.Pattern)
	}
	if in.IgnoreCase {
		q.Pattern = "(?i)" + q.Pattern
	}
	if in.FilesOnly {
		q.PerFile, q.Around = 1, 0
	}
	return q
}

func (s searcher) grep(ctx context.Context, f undo.File, in grepInput) (tool.Result, error) {
	var withheld int
	files, err := s.searchable(ctx, f, in.Glob, &withheld)
	if err != nil {
		return tool.Result{}, err
	}
	found, more, err := search.Grep(ctx, files, in.query())
	if err != nil {
		return tool.Result{}, err
	}
	list := listing{cut: more}
	for _, file := range found {
		name := s.names.listed(nameBelow(f, file.Path))
		if file.Err != nil && len(list.notes) < 3 {
			list.notes = append(list.notes, fmt.Sprintf("[Could not search all of %s: %v.]", name, file.Err))
		}
		for _, line := range file.Lines {
			switch {
			case in.FilesOnly:
				list.add(name)
			case line.Match:
				list.add(fmt.Sprintf("%s:%d:%s", name, line.Number, line.Text))
			default:
				list.add(fmt.Sprintf("%s-%d-%s", name, line.Number, line.Text))
			}
		}
	}
	if withheld > 0 {
		list.notes = append(list.notes, fmt.Sprintf("[Files left out, as they are denied or need the user's consent: %d.]", withheld))
	}
	return list.result("No line matches.", "narrow the search or raise limit"), nil
}

// searchable returns f itself, or the files below it that may be read unasked.
// It counts the others whether or not they match, or the count would give
// their text away.
func (s searcher) searchable(ctx context.Context, f undo.File, glob string, withheld *int) (iter.Seq[string], error) {
	if info, err := os.Stat(f.Real); err != nil || !info.IsDir() {
		opened, _, err := f.Open()
		if err != nil {
			return nil, err
		}
		return slices.Values([]string{f.Real}), opened.Close()
	}
	files, err := treeOf(f, glob).Files(ctx)
	// Consent to a folder outside the project covers its ordinary files.
	policy := s.names.policy()
	for _, grant := range policy.Judge(readNeed(f.Path)).Grants {
		if strings.HasSuffix(grant.String(), "/**") {
			policy.Allow = append(slices.Clip(policy.Allow), grant)
		}
	}
	return func(yield func(string) bool) {
		for path := range files {
			if !policy.JudgeFound(nameBelow(f, path), path).Free() {
				*withheld++
			} else if !yield(path) {
				return
			}
		}
	}, err
}
