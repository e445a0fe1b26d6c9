// Package claudecode has the names that Claude Code gives to tools and events, and translates its names of tools
// to belay's and back. Subagents' files, permission rules and hooks that were written for it all use them.
package claudecode

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

// counterparts has Claude Code's tools, the usual name first, with belay's tools for the same job.
var counterparts = []struct{ theirs, ours string }{
	{"Read NotebookRead", "read"},
	{"Grep", "grep"},
	{"Glob LS", "glob"},
	{"Bash", "shell"},
	{"Edit MultiEdit", "edit apply_patch"}, // a model gets one of the two
	{"Write", "write"},
	{"WebFetch", "fetch"},
	{"Agent Task", "subagent"},
	{"TaskOutput TaskStop BashOutput KillBash KillShell", "tasks"},
	{"TodoWrite", "plan"},
	{"AskUserQuestion", "ask_user"},
	{"ExitPlanMode", "propose_plan"},
}

const mcpPrefix = "mcp__"

var notInTool = plaintext.LazyRegexp(`[^A-Za-z0-9_*-]`)

// OwnTools returns belay's names for one of Claude Code's tools, in any letter case. For all
// tools of an MCP server it returns a glob, and for an unknown name nothing.
func OwnTools(name string) []string {
	for _, c := range counterparts {
		if slices.Contains(strings.Fields(strings.ToLower(c.theirs)), strings.ToLower(name)) {
			return strings.Fields(c.ours)
		}
	}
	served, ok := strings.CutPrefix(name, mcpPrefix)
	if !ok {
		return nil
	}
	if !strings.Contains(served, "__") {
		served += "__*"
	}
	served = notInTool().ReplaceAllString(served, "_")
	if strings.ContainsAny(served[:1], "0123456789-") { // as in the names that the model sees
		served = "_" + served
	}
	return []string{served}
}

// IsServed reports whether one of Claude Code's names is that of an MCP server or its tool.
func IsServed(name string) bool { return strings.HasPrefix(name, mcpPrefix) }

// Names returns Claude Code's names for one of belay's tools, the usual one first.
// A tool that it lacks keeps its name.
func Names(own string) []string {
	for _, c := range counterparts {
		if slices.Contains(strings.Fields(c.ours), own) {
			return strings.Fields(c.theirs)
		}
	}
	if strings.Contains(own, "__") {
		return []string{mcpPrefix + strings.TrimPrefix(own, "_")}
	}
	return []string{own}
}
