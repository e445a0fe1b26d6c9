package builtin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/tool"
)

// A Toolbox is the tools of one step.
type Toolbox struct {
	// All can be called, and Offered are described to the model.
	All     []tool.Tool
	Offered []model.Tool
}

// maxOfferedTokens bounds the definitions of the servers' tools, which each request pays for.
const maxOfferedTokens = 10_000

// NewToolbox offers all of belay's own tools. It leaves the servers' to be searched for if
// their definitions would take over maxOfferedTokens, or a tenth of a small context.
func NewToolbox(j *journal.Journal, m *model.Model, own, servers []tool.Tool) Toolbox {
	var (
		usable []tool.Tool
		tokens int64
	)
	for _, t := range servers {
		if err := m.CheckSchema(t.Schema); err != nil {
			j.WarnOnce(fmt.Sprintf("The tool %s is left out, because %v.", t.Name, err))
			continue
		}
		usable, tokens = append(usable, t), tokens+describe(t).Tokens()
	}
	all := slices.Concat(own, usable)
	if tokens <= max(min(maxOfferedTokens, m.Window()/10), worthSearching) {
		return Toolbox{all, Describe(all)}
	}
	room := m.Window() / 5
	search := searchTool(j, usable, room)
	loaded := journal.Get(j, func(tx *journal.Tx) []string { return slices.Clone(tx.State.Loaded) })
	return Toolbox{append(all, search), Describe(slices.Concat(own, []tool.Tool{search}, newest(usable, loaded, room)))}
}

// OneOf offers just the first of two tools that do the same job, if it has both. The
// other can still be called: the history may show calls of it by another model.
func (b Toolbox) OneOf(preferred, other string) Toolbox {
	if slices.ContainsFunc(b.Offered, func(t model.Tool) bool { return t.Name == preferred }) {
		b.Offered = slices.DeleteFunc(b.Offered, func(t model.Tool) bool { return t.Name == other })
	}
	return b
}

// newest returns the last of the loaded tools that fit in room tokens. They are
// sorted by name, so that finding one again leaves the prompt cache whole.
func newest(tools []tool.Tool, loaded []string, room int64) []tool.Tool {
	var kept []tool.Tool
	for _, name := range slices.Backward(loaded) {
		if i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
			if size := describe(tools[i]).Tokens(); size <= room {
				kept, room = append(kept, tools[i]), room-size
			}
		}
	}
	slices.SortFunc(kept, func(a, b tool.Tool) int { return cmp.Compare(a.Name, b.Name) })
	return kept
}

// Describe returns tools as a model is offered them.
func Describe(tools []tool.Tool) (described []model.Tool) {
	for _, t := range tools {
		described = append(described, describe(t))
	}
	return described
}

func describe(t tool.Tool) model.Tool {
	return model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema}
}
