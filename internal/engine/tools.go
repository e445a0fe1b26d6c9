package engine

import (
	"context"
	"slices"
	"time"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/tools/web"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func (e *engine) wireTools() {
	var programs []tool.Tool
	for _, t := range e.registry.opts.Tools {
		programs = append(programs, reportsOnResume(t))
	}
	tasks := builtin.TasksTool{Journal: e.journal, Tasks: e.tasks, MaxWait: func() (time.Duration, bool) {
		return e.scope.Settings().Tasks.YieldAfter, journal.Get(e.journal, e.turns.BlocksUser)
	}}
	tasks.Typing = e.workspace.Shell.Typing
	tools := append(e.workspace.Tools(), tasks.Build())
	tools = append(tools, web.Fetch(e.consent))
	if !e.isSubagent() {
		tools = append(tools, builtin.PlanTool(e.journal), builtin.AskUser(e.calls), builtin.ProposePlan(e.journal, e.scope.Grants, e.leavePlan))
	}
	tools = append(tools, e.subagents.Tools()...)
	e.resumable = slices.Concat([]tool.Tool{e.scope.Servers.TaskTool()}, programs, tools)
	for _, own := range programs { // a program's tool wins, also over one that belay gains later
		tools = append(slices.DeleteFunc(tools, func(t tool.Tool) bool {
			return t.Name == own.Name || t.Name == coding.PatchTool && own.Name == coding.EditTool
		}), own)
	}
	e.tools = e.filterTools(tools)
}

// filterTools leaves out the tools that a named subagent does not have.
func (e *engine) filterTools(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return !e.scope.HasTool(t.Name) })
}

// allTools returns every tool that can be called now.
func (e *engine) allTools() []tool.Tool {
	return slices.Concat(e.tools, e.filterTools(e.scope.Servers.Tools()))
}

// toolbox returns the tools of a step with this model. It waits for servers that are starting.
func (e *engine) toolbox(ctx context.Context, m *model.Model) builtin.Toolbox {
	served := e.scope.Servers.AwaitTools(ctx)
	e.scope.Grants.RevokeChanged(served)
	return builtin.NewToolbox(e.journal, m, e.tools, e.filterTools(served)).OneOf(coding.EditTools(m.Ref()))
}

func (e *engine) policy() permission.Policy { return e.scope.Policy(e.folder) }

func (e *engine) leavePlan(mode permission.Mode) error {
	err := e.journal.Commit(session.Setting{Name: consent.ModeSetting, Value: string(mode)})
	e.scope.Grants.WarnOfSandbox()
	e.front.NotifyChanged()
	return err
}

var toolName = plaintext.LazyRegexp(`^[A-Za-z_][\w-]{0,63}$`)

// checkTool is for a program's own tool.
func checkTool(t tool.Tool) error {
	if !toolName().MatchString(t.Name) || t.Prepare == nil {
		return fault.Invalid("the tool %q needs a Prepare, and a name of up to 64 letters, digits, underscores and dashes", t.Name)
	}
	if t.Name == mcp.Source && t.Resume != nil {
		return fault.Invalid("a tool with a Resume cannot be named %q, which marks the tasks of MCP servers", t.Name)
	}
	return nil
}
