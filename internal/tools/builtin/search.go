package builtin

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

//go:embed pages/search_tools.md
var searchPage string

const (
	searchResults = 8
	// Below this many tokens, a search costs more than it saves.
	worthSearching = 500
)

type searchInput struct{ Query string }

// searchTool loads the best matches that fit in room tokens.
func searchTool(j *journal.Journal, tools []tool.Tool, room int64) tool.Tool {
	search := typed.Tool[searchInput]{
		Name: SearchTool, Page: searchPage, Parallel: true,
		Display: func(in searchInput) session.Display {
			return session.Display{Title: "Find tools: " + in.Query, Activity: session.Searching}
		},
		Prepare: func(_ context.Context, in searchInput) (tool.Action, error) {
			return tool.Action{Run: func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Text(loadTools(j, bestMatches(tools, in.Query), room)), nil
			}}, nil
		},
	}.Build()
	search.Description = strings.Replace(search.Description, "SERVERS", overview(tools), 1)
	return search
}

// loadTools returns what the model is told. The best match comes first in found.
func loadTools(j *journal.Journal, found []tool.Tool, room int64) string {
	if len(found) == 0 {
		return "No tool matches; try other words."
	}
	var (
		loaded      session.ToolsLoaded
		lines, rest []string
		left        = room
	)
	for _, t := range found {
		switch size := describe(t).Tokens(); {
		case size > room:
			rest = append(rest, t.Name+" is too large for this model's context.")
		case size > left:
			rest = append(rest, t.Name+" matches too; search for its name to load it.")
		default:
			summary, _, _ := strings.Cut(strings.TrimSpace(t.Description), "\n")
			loaded.Names, lines, left = append(loaded.Names, t.Name), append(lines, t.Name+": "+summary), left-size
		}
	}
	if loaded.Names != nil {
		slices.Reverse(loaded.Names) // the best counts as the newest, and stays longest
		j.Record(loaded)
		lines = slices.Insert(lines, 0, "Loaded:")
	}
	return strings.Join(append(lines, rest...), "\n")
}

// overview names each server with its first few tools.
func overview(tools []tool.Tool) string {
	const named = 10
	var (
		b     strings.Builder
		last  string
		count int
	)
	for _, t := range tools {
		server, name, _ := strings.Cut(t.Name, "__")
		if count++; server != last {
			last, count = server, 1
			b.WriteString("\n" + server + ":")
		}
		if count <= named {
			b.WriteString(" " + name)
		} else if count == named+1 {
			b.WriteString(" …")
		}
	}
	return b.String()
}

// bestMatches gives more weight to a word that few tools have, and most to one in a tool's name.
func bestMatches(tools []tool.Tool, query string) []tool.Tool {
	query = strings.ToLower(strings.TrimSpace(query))
	scores := map[string]float64{}
	for _, word := range append(strings.FieldsFunc(query, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), query) {
		weights := map[string]float64{}
		for _, t := range tools {
			switch name := strings.ToLower(t.Name); {
			case strings.HasSuffix(name, word):
				weights[t.Name] = 4
			case strings.Contains(name, word):
				weights[t.Name] = 3
			case strings.Contains(strings.ToLower(t.Description), word):
				weights[t.Name] = 1
			}
		}
		for name, weight := range weights {
			scores[name] += weight / float64(len(weights))
		}
	}
	var best float64
	for _, score := range scores {
		best = max(best, score)
	}
	// What is loaded stays in the context, so a tool far behind the best is not.
	found := slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return scores[t.Name] <= best/20 })
	slices.SortStableFunc(found, func(a, b tool.Tool) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return found[:min(len(found), searchResults)]
}

// SearchTool is the name of the tool that finds the others when there are too many to offer.
const SearchTool = "search_tools"
