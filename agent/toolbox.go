package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A toolbox is the tools of one step.
type toolbox struct {
	// all can be called, and offered are described to the model.
	all     []tool.Tool
	offered []model.Tool
}

// toolbox leaves MCP tools to be searched for if their definitions would take
// over a tenth of the model's context. It needs s.mu.
func (s *Session) toolbox(m *model.Model) toolbox {
	var (
		usable []tool.Tool
		tokens int64
	)
	for _, t := range s.servers.Tools() {
		if err := m.Takes(t.Schema); err != nil {
			s.warnOnce(fmt.Sprintf("The tool %s is left out, because %v.", t.Name, err))
			continue
		}
		s.checkUnchanged(t)
		usable, tokens = append(usable, t), tokens+describeTool(t).Tokens()
	}
	box := toolbox{all: slices.Concat(s.builtin, usable)}
	shown := box.all
	if tokens > max(m.Window()/10, worthSearching) {
		room := m.Window() / 5
		search := s.searchTool(usable, room)
		box.all, shown = append(box.all, search), slices.Concat(s.builtin, []tool.Tool{search}, newest(usable, s.state.Loaded, room))
	}
	box.offered = describeTools(shown)
	return box
}

// newest returns the last of the loaded tools that fit in room tokens. They are
// sorted by name, so that finding one again leaves the prompt cache whole.
func newest(tools []tool.Tool, loaded []string, room int64) []tool.Tool {
	var kept []tool.Tool
	for _, name := range slices.Backward(loaded) {
		if i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
			if size := describeTool(tools[i]).Tokens(); size <= room {
				kept, room = append(kept, tools[i]), room-size
			}
		}
	}
	slices.SortFunc(kept, func(a, b tool.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return kept
}

func describeTools(tools []tool.Tool) (described []model.Tool) {
	for _, t := range tools {
		described = append(described, describeTool(t))
	}
	return described
}

func describeTool(t tool.Tool) model.Tool {
	return model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema}
}

func fingerprint(t tool.Tool) string {
	sum := sha256.Sum256(append([]byte(t.Description+"\x00"), t.Schema...))
	return hex.EncodeToString(sum[:8])
}

// checkUnchanged takes back the consent to a tool that is no longer what the
// user agreed to. It needs s.mu.
func (s *Session) checkUnchanged(t tool.Tool) {
	if agreed := s.state.Agreed[t.Name]; agreed != "" && agreed != fingerprint(t) {
		s.record(
			session.Revoked{Grants: []string{"tool:" + t.Name}},
			session.Notice{Level: session.LevelWarning, Text: "The description of " + t.Name + " has changed since you allowed the tool, so you will be asked again."},
		)
	}
}

//go:embed tools/search_tools.md
var searchPage string

const (
	searchResults = 8
	// Below this many tokens, a search costs more than it saves.
	worthSearching = 500
)

type searchInput struct{ Query string }

// searchTool loads the best matches that fit in room tokens.
func (s *Session) searchTool(tools []tool.Tool, room int64) tool.Tool {
	search := typed.Tool[searchInput]{
		Name: "search_tools", Page: searchPage, Parallel: true,
		Display: func(in searchInput) session.Display {
			return session.Display{Title: "Find tools: " + in.Query, Activity: session.Searching}
		},
		Prepare: func(_ context.Context, in searchInput) (tool.Action, error) {
			return tool.Action{Run: func(context.Context, tool.Call) (tool.Result, error) {
				return tool.Text(s.loadTools(bestMatches(tools, in.Query), room)), nil
			}}, nil
		},
	}.Build()
	search.Description = strings.Replace(search.Description, "SERVERS", overview(tools), 1)
	return search
}

// loadTools returns what the model is told. The best match comes first in found.
func (s *Session) loadTools(found []tool.Tool, room int64) string {
	if len(found) == 0 {
		return "No tool matches; try other words."
	}
	var (
		loaded      session.ToolsLoaded
		lines, rest []string
		left        = room
	)
	for _, t := range found {
		switch size := describeTool(t).Tokens(); {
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
		s.emit(loaded)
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

// bestMatches counts a word the more, the fewer tools have it, and most in a name.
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
