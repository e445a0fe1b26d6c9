package project

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// An Agent is a named subagent. The built-in one has no Path.
type Agent struct {
	Entry
	// Model is as it was written, and empty for the parent's.
	Prompt, Model string
	Tools         ToolFilter
	// ReadOnly is set if it may change nothing, and InWorktree if it must work in a worktree of its own.
	ReadOnly, InWorktree bool
}

// A ToolFilter takes tools away from a subagent. Its entries are belay's names or globs, in any
// letter case. The zero value takes none. It is a stored format, in a subagent's handle.
type ToolFilter struct {
	// Only is nil for all tools, and empty for none.
	Only    []string `json:"only,omitzero"`
	Without []string `json:"without,omitempty"`
}

// Allows reports whether the subagent may have the tool of this name.
func (f ToolFilter) Allows(tool string) bool {
	return (f.Only == nil || matchesAny(f.Only, tool)) && !matchesAny(f.Without, tool)
}

func matchesAny(patterns []string, tool string) bool {
	if tool == "apply_patch" && matchesAny(patterns, "edit") { // some models edit with it
		return true
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(tool)) // a broken one names no tool
		return matches
	})
}

var shippedAgents = sync.OnceValue(func() []Agent { return shipped("agents", newAgent) })

func (l *loader) agents(dir string) {
	for _, file := range l.pagesBelow(dir) {
		name, path := withoutExtension(filepath.Base(file)), filepath.Join(dir, file)
		head, body, err := l.page(path)
		if strings.EqualFold(name, "README") && head.Description == "" {
			continue
		}
		var agent Agent
		if err == nil {
			agent, err = newAgent(name, path, head, body)
		}
		if tools := conditionalTools(head.Tools); tools != nil {
			l.Problems = append(l.Problems, fmt.Sprintf("%s: the subagent goes without %s: name a tool as a whole, and limit it with permissions.deny", path, strings.Join(tools, ", ")))
		}
		l.noteIgnored(path, head, ignoredInAgent(head))
		agent.InProject = l.root != ""
		gather(l, &l.Agents, l.last.Agents, path, agent, err)
	}
}

func newAgent(name, path string, head frontMatter, body string) (Agent, error) {
	agent := Agent{Entry: Entry{Name: oneWord(cmp.Or(head.Name, name)), Description: head.Description, Path: path}, Prompt: body, Model: head.Model}
	if head.Description == "" {
		return agent, fmt.Errorf("%s:1: a subagent needs a description in its front matter", path)
	}
	if strings.EqualFold(agent.Model, "inherit") {
		agent.Model = ""
	}
	if tools := cmp.Or(head.Tools, head.AllowedTools); tools != "" {
		agent.Tools.Only = allowedTools(tools)
	}
	agent.Tools.Without = disallowedTools(head.DisallowedTools)
	// A typo must not grant more access.
	switch plainKey(head.Isolation) {
	case "", "none", "false":
	case "worktree":
		agent.InWorktree = true
	default:
		return agent, fmt.Errorf("%s: belay cannot give a subagent the isolation %q; use worktree, or remove the key", path, head.Isolation)
	}
	switch plainKey(head.PermissionMode) {
	case "", "default", "manual", "acceptedits", "auto", "dontask", "bypasspermissions": // it has its parent's mode
	case "plan":
		agent.ReadOnly = true
	default:
		return agent, fmt.Errorf("%s: there is no permissionMode %q; use plan, or remove the key", path, head.PermissionMode)
	}
	agent.ReadOnly = agent.ReadOnly || head.ReadOnly != "" && !isNo(head.ReadOnly)
	return agent, nil
}
