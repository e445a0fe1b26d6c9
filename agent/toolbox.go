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
	"github.com/belay/belay/internal/typed"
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
		search := s.searchTool(usable)
		box.all, shown = append(box.all, search), append(slices.Clone(s.builtin), search)
		for _, name := range s.state.Loaded {
			if i := slices.IndexFunc(usable, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
				shown = append(shown, usable[i])
			}
		}
	}
	for _, t := range shown {
		box.offered = append(box.offered, describeTool(t))
	}
	return box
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

func (s *Session) searchTool(tools []tool.Tool) tool.Tool {
	search := typed.Tool[searchInput]{
		Name: "search_tools", Page: searchPage, Parallel: true,
		Display: func(in searchInput) session.Display {
			return session.Display{Title: "Find tools: " + in.Query, Activity: session.Searching}
		},
		Prepare: func(_ context.Context, in searchInput) (tool.Action, error) {
			return tool.Action{Run: func(context.Context, tool.Call) (tool.Result, error) {
				var loaded session.ToolsLoaded
				lines := []string{"Loaded:"}
				for _, t := range bestMatches(tools, in.Query) {
					summary, _, _ := strings.Cut(strings.TrimSpace(t.Description), "\n")
					loaded.Names, lines = append(loaded.Names, t.Name), append(lines, t.Name+": "+summary)
				}
				if loaded.Names == nil {
					return tool.Text("No tool matches; try other words."), nil
				}
				s.emit(loaded)
				return tool.Text(strings.Join(lines, "\n")), nil
			}}, nil
		},
	}.Build()
	search.Description = strings.Replace(search.Description, "SERVERS", overview(tools), 1)
	return search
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
