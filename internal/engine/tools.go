package engine

import (
	"context"
	"fmt"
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
	programs := e.registry.opts.Tools
	tasks := builtin.TasksTool{Journal: e.journal, Tasks: e.tasks, MaxWait: func() (time.Duration, bool) {
		return e.scope.Settings().Tasks.YieldAfter, journal.Get(e.journal, e.turns.BlocksUser)
	}}
	tasks.Typing = e.workspace.Shell.Typing
	tools := append(e.workspace.Tools(), tasks.Build())
	tools = append(tools, web.Fetch(e.consent))
	if !e.isSubagent() {
		tools = append(tools, builtin.Plan(e.journal), builtin.AskUser(e.calls), builtin.ProposePlan(e.journal, e.scope.Grants, e.leavePlan))
	}
	tools = append(tools, e.subagents.Tools()...)
	e.resumable = slices.Concat([]tool.Tool{e.scope.Servers.TaskTool()}, programs, tools)
	for _, own := range programs { // a program's tool wins, also over one that belay gains later
		tools = append(slices.DeleteFunc(tools, func(t tool.Tool) bool {
			return t.Name == own.Name || t.Name == coding.PatchTool && own.Name == coding.EditTool
		}), own)
	}
	e.tools = e.narrow(tools)
}

// narrow leaves out the tools that a named subagent does not have.
func (e *engine) narrow(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return !e.scope.HasTool(t.Name) })
}

// allTools returns every tool that can be called now.
func (e *engine) allTools() []tool.Tool {
	return slices.Concat(e.tools, e.narrow(e.scope.Servers.Tools()))
}

// toolbox returns the tools of a step with this model. It waits for servers that are starting.
func (e *engine) toolbox(ctx context.Context, m *model.Model) builtin.Toolbox {
	served := e.scope.Servers.AwaitTools(ctx)
	e.scope.Grants.RevokeChanged(served)
	return builtin.Pack(e.journal, m, e.tools, e.narrow(served)).OneOf(coding.EditTools(m.Ref()))
}

func (e *engine) policy() permission.Policy { return e.scope.Policy(e.folder) }

func (e *engine) leavePlan(mode permission.Mode) error {
	err := e.journal.Commit(session.Setting{Name: consent.ModeSetting, Value: string(mode)})
	e.scope.Grants.WarnOfSandbox()
	e.front.Announce()
	return err
}

// A workspaceSession implements [coding.Session].
type workspaceSession struct{ *engine }

func (s workspaceSession) Policy() permission.Policy { return s.policy() }

func (s workspaceSession) Record(e session.Event) { s.journal.Record(e) }

func (s workspaceSession) Seen(path string) string {
	return journal.Get(s.journal, func(tx *journal.Tx) string { return tx.State.Seen[path] })
}

func (s workspaceSession) ResultStored(call string) bool {
	ended := journal.Get(s.journal, func(tx *journal.Tx) bool { return tx.State.Call(call) == nil })
	return ended && s.journal.Log().Flush() == nil // a call ends even if its commit fails
}

func (s workspaceSession) WarnOnce(text string) { s.scope.WarnOnce(text) }

func (s workspaceSession) Silence() time.Duration { return s.scope.Settings().Tasks.Timeout }

// resume gives a stored handle to the tool that it names.
func (e *engine) resume(handle tool.Handle) (tool.Func, error) {
	for _, t := range e.resumable {
		if t.Name == handle.Source && t.Resume != nil {
			return t.Resume(handle)
		}
	}
	return nil, fmt.Errorf("there is no tool %q here that can resume it; open the session in the program that started it", handle.Source)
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
