package subagent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/worktree"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"

	_ "embed"
)

// ToolName is that of the tool which starts a subagent, and so the source of their handles.
const ToolName = "subagent"

//go:embed subagent.md
var page string

type input struct {
	Prompt, Description string
	Agent               string
	Worktree            bool
}

// title names the job in a line.
func (in input) title() string { return fold.Title(cmp.Or(in.Description, in.Prompt)) }

// Tools returns the tool that has a job done by a subagent, unless they may nest no deeper.
func (s *Subagents) Tools() []tool.Tool {
	if !s.mayNest() {
		return nil
	}
	return []tool.Tool{typed.Tool[input]{
		Name: ToolName, Page: page, Parallel: true, Display: display, Prepare: s.prepare,
		Resume: func(h tool.Handle, in input) (tool.Func, error) {
			return func(ctx context.Context, call tool.Call) (tool.Result, error) {
				return s.resume(ctx, call, h.Handle, in)
			}, nil
		},
	}.Build()}
}

func (s *Subagents) mayNest() bool { return s.parent.Scope.Depth() < maxDepth }

func display(in input) session.Display {
	if in.Agent != "" {
		return session.Display{Title: "Subagent " + fold.Title(in.Agent) + ": " + in.title()}
	}
	return session.Display{Title: "Subagent: " + in.title()}
}

func (s *Subagents) prepare(_ context.Context, in input) (tool.Action, error) {
	named, err := findRole(s.parent.Scope, in.Agent, s.parent.Model())
	switch {
	case err != nil:
	case named.inWorktree && (named.ReadOnly || s.parentIsReadOnly()):
		named.ReadOnly, in.Worktree = true, false // one that changes nothing needs no copy
	case named.inWorktree:
		in.Worktree = true
		if _, err = worktree.Top(s.parent.Scope.Dir); err != nil {
			err = fmt.Errorf("the agent %s must work in a worktree, since its file has isolation: worktree, but %w", in.Agent, err)
		}
	case in.Worktree:
		err = s.checkWorktree()
	}
	needs := []tool.Need{{Access: tool.Query, Target: ToolName}, {Access: permission.Delegate, Target: in.Agent}}
	run := func(ctx context.Context, call tool.Call) (tool.Result, error) { return s.start(ctx, call, in, named) }
	return tool.Action{Needs: needs, Run: run}, err
}

// Facts returns what the session's model must know: the worktree that it works in,
// and the named subagents that it can start.
func (s *Subagents) Facts() (facts []session.Fact) {
	within := s.parent.Scope
	if within.InWorktree() {
		facts = append(facts, session.Fact{Topic: "worktree", Text: describeWorktree(s.parent.Policy(), within.Depth() > 0)})
	}
	if s.mayNest() && within.HasTool(ToolName) {
		facts = append(facts, session.Fact{Topic: "agents", Text: describeAgents(within.Env.Current().Files.Agents)})
	}
	return facts
}
