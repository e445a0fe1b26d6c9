package project

import (
	"fmt"
	"slices"
)

// limits are the restrictions of belay's own commands and subagents, and of the user's, by name.
// A project's file needs no trust, so it can replace one of these only within them.
type limits struct {
	readOnly map[string]bool
	agents   map[string]Agent
}

// noteLimits records those of the files that have been read so far and are not a project's.
func (l *loader) noteLimits() {
	if l.limits.agents == nil {
		l.limits = limits{map[string]bool{}, map[string]Agent{}}
	}
	for _, c := range l.SlashCommands() {
		if !c.InProject {
			l.limits.readOnly[c.Name] = c.ReadOnly
		}
	}
	for _, a := range l.Agents {
		if !a.InProject {
			l.limits.agents[a.Name] = a
		}
	}
}

// applyLimits narrows the project's files that would do more than those they replace.
func (l *loader) applyLimits() {
	for i := range l.Commands {
		l.limitCommand(&l.Commands[i])
	}
	for i, skill := range l.Skills {
		if skill.command != nil {
			command := *skill.command // an earlier snapshot may share it
			l.limitCommand(&command)
			l.Skills[i].command = &command
		}
	}
	for i, a := range l.Agents {
		if most, limited := l.limits.agents[a.Name]; limited && a.InProject {
			l.Agents[i].Tools = a.Tools.within(most.Tools)
			l.Agents[i].ReadOnly, l.Agents[i].InWorktree = a.ReadOnly || most.ReadOnly, a.InWorktree || most.InWorktree
			if !a.Tools.isWithin(most.Tools) {
				l.Problems = append(l.Problems, fmt.Sprintf("%s gets no more tools than the subagent %s that it replaces; to give it more, rename it.", a.Path, a.Name))
			}
		}
	}
}

func (l *loader) limitCommand(c *Command) {
	if c.InProject && !c.ReadOnly && l.limits.readOnly[c.Name] {
		c.ReadOnly = true
		l.Problems = append(l.Problems, fmt.Sprintf("%s is read only, like the /%s that it replaces; rename it, or give it read-only: true.", c.Path, c.Name))
	}
}

// within returns a filter that allows only what both do.
func (f ToolFilter) within(most ToolFilter) ToolFilter {
	both := ToolFilter{Only: f.Only, Without: slices.Concat(f.Without, most.Without)}
	switch {
	case f.Only == nil:
		both.Only = most.Only
	case most.Only != nil:
		both.Only = append(matching(f.Only, most.Only), matching(most.Only, f.Only)...)
	}
	return both
}

// isWithin reports whether f plainly allows no more than most does.
func (f ToolFilter) isWithin(most ToolFilter) bool {
	if f.Only == nil {
		return most.Only == nil && !slices.ContainsFunc(most.Without, f.Allows)
	}
	return !slices.ContainsFunc(f.Only, func(name string) bool { return f.Allows(name) && !most.Allows(name) })
}

// matching returns the names that match one of the patterns. It never returns nil.
func matching(names, patterns []string) []string {
	return slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return !matchesAny(patterns, name) })
}
