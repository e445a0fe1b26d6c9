package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/subagent"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/tools/web"
)

// warnOfUnmatched tells the user of each rule and hook that names no tool, and so does nothing.
// One that was written for another agent may well name a tool that only that has.
func (e *engine) warnOfUnmatched() {
	if e.isSubagent() {
		return
	}
	settings, served := e.scope.Settings(), e.scope.Servers.Names()
	called := append(slices.Clone(served.Known), builtin.SearchTool)
	for _, t := range e.tools.own {
		called = append(called, t.Name)
	}
	// Rules know belay's other tools by what they read, write and run.
	ruled := append(slices.Clone(served.Known), web.ToolName, subagent.ToolName, consent.ProjectsLanguageServerTool)
	for _, t := range e.registry.opts.Tools {
		ruled = append(ruled, t.Name)
	}
	for _, name := range settings.LanguageServers.Names() {
		ruled = append(ruled, consent.LanguageServerTool(name))
	}
	hooks := settings.Hooks
	for _, warning := range slices.Concat(
		unmatchedRules("deny", settings.Permissions.Deny, ruled, called, served),
		unmatchedRules("allow", settings.Permissions.Allow, ruled, called, served),
		unmatchedHooks(slices.Concat(hooks.BeforeTool, hooks.AfterTool, hooks.TaskEnd), called, served),
		unmatchedHooks(hooks.NeedsUser, slices.Concat(called, ruled, consent.Cards), served),
	) {
		e.scope.WarnOnce(warning)
	}
}

func unmatchedRules(list string, rules []permission.Rule, ruled, called []string, served mcp.Names) (warnings []string) {
	for _, r := range rules {
		pattern, ok := r.ToolPattern()
		if !ok || r.IsTranslated() || slices.ContainsFunc(ruled, r.NamesTool) || served.MayMatchLater(pattern) {
			continue
		}
		advice := "An MCP server's tool is SERVER__TOOL, and /mcp lists them."
		if slices.ContainsFunc(called, r.NamesTool) {
			advice = "For belay's own tools, write a shell:, read: or write: rule."
		}
		warnings = append(warnings, fmt.Sprintf("The %s rule %q names no tool that such a rule is for, so it does nothing. %s", list, r, advice))
	}
	return warnings
}

func unmatchedHooks(hooks []config.Hook, names []string, served mcp.Names) (warnings []string) {
	for _, h := range hooks {
		for _, part := range h.Alternatives() {
			if h.Claude == nil && !slices.ContainsFunc(names, part.Matches) && !served.MayMatchLater(part.Match) {
				warnings = append(warnings, fmt.Sprintf("In the match of the hook %s, %q names no tool. Use belay's names, such as shell, read, edit, write or SERVER__TOOL.",
					h.Command[0], strings.TrimSpace(part.Match)))
			}
		}
	}
	return warnings
}
