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
	// Tools is nil if it has all of its parent's. Both lists hold belay's names, in
	// which "*" stands for any text; see [Agent.Allows].
	Tools, DisallowedTools []string
}

// Allows reports whether the agent may have the tool of this name.
func (a Agent) Allows(tool string) bool {
	matches := func(pattern string) bool {
		ok, _ := path.Match(pattern, tool) // a bad pattern names no tool
		return ok
	}
	return (a.Tools == nil || slices.ContainsFunc(a.Tools, matches)) && !slices.ContainsFunc(a.DisallowedTools, matches)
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
		gather(l, &l.Agents, l.last.Agents, path, agent, err)
	}
}

func newAgent(name, path string, head frontMatter, body string) (Agent, error) {
	agent := Agent{Entry: Entry{oneWord(cmp.Or(head.Name, name)), head.Description, path}, Prompt: body, Model: head.Model}
	if head.Description == "" {
		return agent, fmt.Errorf("%s:1: a subagent needs a description in its front matter", path)
	}
	if strings.EqualFold(agent.Model, "inherit") {
		agent.Model = ""
	}
	if tools := cmp.Or(head.Tools, head.AllowedTools); tools != "" {
		agent.Tools = allowedTools(tools)
	}
	agent.DisallowedTools = disallowedTools(head.DisallowedTools)
	return agent, nil
}
