package engine

import (
	"time"

	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/engine/goal"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/tools/web"
	"github.com/belay/belay/session"
)

func (e *engine) wireTools() {
	tasks := builtin.TasksTool{Journal: e.journal, Tasks: e.tasks, MaxWait: func() (time.Duration, bool) {
		return e.scope.Settings().Tasks.YieldAfter, journal.Get(e.journal, e.turns.BlocksUser)
	}}
	tasks.Typing = e.workspace.Shell.Typing
	tools := append(e.workspace.Tools(), tasks.Build())
	tools = append(tools, web.Fetch(e.consent, e.sandbox))
	if !e.isSubagent() {
		tools = append(tools, builtin.PlanTool(e.journal), builtin.AskUser(e.calls), builtin.ProposePlan(e.journal, e.scope.Grants, e.leavePlan), goal.GiveUpTool(e.journal))
	}
	tools = append(tools, e.subagents.Tools()...)
	e.tools = newToolSet(e.journal, e.scope, tools, e.registry.opts.Tools)
}

func (e *engine) policy() permission.Policy { return e.sandbox.Extend(e.scope.Policy(e.folder)) }

func (e *engine) leavePlan(mode permission.Mode) error {
	err := e.journal.Commit(session.Setting{Name: consent.ModeSetting, Value: string(mode)})
	e.scope.Grants.WarnOfSandbox()
	e.front.NotifyChanged()
	return err
}
