package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/internal/tools/web"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func (e *Engine) ownTools(programs []tool.Tool) []tool.Tool {
	tasks := builtin.TasksTool{Journal: e.Journal, Tasks: e.Tasks, MaxWait: func() (time.Duration, bool) {
		return e.Scope.Settings().Tasks.YieldAfter, journal.Get(e.Journal, e.Turns.HoldsUser)
	}}
	tasks.Typing = e.Workspace.Shell.Typing
	tools := append(e.Workspace.Tools(), tasks.Build())
	tools = append(tools, web.Fetch(e.consent))
	if e.Scope.Depth() == 0 {
		tools = append(tools, builtin.Plan(e.Journal), builtin.AskUser(e.Calls), builtin.ProposePlan(e.Journal, e.Scope.Grants, e.leavePlan))
	}
	tools = append(tools, e.subagents.Tools()...)
	e.resumable = slices.Concat([]tool.Tool{e.Scope.Servers.TaskTool()}, programs, tools)
	for _, own := range programs { // a program's tool wins, also over one that belay gains later
		tools = append(slices.DeleteFunc(tools, func(t tool.Tool) bool {
			return t.Name == own.Name || t.Name == coding.PatchTool && own.Name == coding.EditTool
		}), own)
	}
	return e.narrow(tools)
}

// narrow leaves out the tools that a named subagent does not have.
func (e *Engine) narrow(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return !e.Scope.HasTool(t.Name) })
}

// Tools returns every tool that can be called now.
func (e *Engine) Tools() []tool.Tool {
	return slices.Concat(e.tools, e.narrow(e.Scope.Servers.Tools()))
}

// Toolbox returns the tools of a step with this model. It waits for servers that are starting.
func (e *Engine) Toolbox(ctx context.Context, m *model.Model) builtin.Toolbox {
	served := e.Scope.Servers.AwaitTools(ctx)
	e.Scope.Grants.RevokeChanged(served)
	return builtin.Pack(e.Journal, m, e.tools, e.narrow(served)).OneOf(coding.EditTools(m.Ref()))
}

func (e *Engine) policy() permission.Policy { return e.Scope.Policy(e.folder) }

func (e *Engine) leavePlan(mode permission.Mode) error {
	err := e.Journal.Commit(session.Setting{Name: consent.ModeSetting, Value: string(mode)})
	e.Scope.Grants.WarnOfSandbox()
	e.Front.Announce()
	return err
}

// A workspaceHost is a session as the coding tools see it. It implements [coding.Host].
type workspaceHost struct {
	journal *journal.Journal
	scope   *scope.Scope
	folder  string
}

func (h workspaceHost) Policy() permission.Policy { return h.scope.Policy(h.folder) }

func (h workspaceHost) Record(e session.Event) { h.journal.Record(e) }

func (h workspaceHost) Seen(path string) string {
	return journal.Get(h.journal, func(tx *journal.Tx) string { return tx.State.Seen[path] })
}

func (h workspaceHost) ResultStored(call string) bool {
	ended := journal.Get(h.journal, func(tx *journal.Tx) bool { return tx.State.Call(call) == nil })
	return ended && h.journal.Log().Flush() == nil // a call ends even if its commit fails
}

func (h workspaceHost) WarnOnce(text string) { h.scope.WarnOnce(text) }

func (h workspaceHost) Silence() time.Duration { return h.scope.Settings().Tasks.Timeout }

// resume gives a stored handle to the tool that it names.
func (e *Engine) resume(handle tool.Handle) (tool.Func, error) {
	for _, t := range e.resumable {
		if t.Name == handle.Source && t.Resume != nil {
			return t.Resume(handle)
		}
	}
	return nil, fmt.Errorf("there is no tool %q here that can resume it; open the session in the program that started it", handle.Source)
}
