package scope

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/tools/coding"
)

// A ToolFilter takes tools away from a subagent. Its entries are names or globs, in any
// letter case. The zero value takes none.
type ToolFilter struct {
	// Only is nil for all tools, and empty for none.
	Only    []string `json:"only,omitzero"`
	Without []string `json:"without,omitempty"`
}

func (f ToolFilter) allows(name string) bool {
	return (f.Only == nil || matchesAny(f.Only, name)) && !matchesAny(f.Without, name)
}

func matchesAny(patterns []string, name string) bool {
	if name == coding.PatchTool && matchesAny(patterns, coding.EditTool) { // some models edit with it
		return true
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)) // a broken one names no tool
		return matches
	})
}

// HasTool reports whether the session, and each that it works for, may use a tool.
func (s *Scope) HasTool(name string) bool {
	return !slices.ContainsFunc(s.parents, func(outer parent) bool { return !outer.Tools.allows(name) })
}
