package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A toolSet is the tools of one session: belay's own, the program's, and those of its MCP servers.
type toolSet struct {
	journal   *journal.Journal
	scope     *scope.Scope
	own       []tool.Tool // belay's and the program's
	resumable []tool.Tool // those that may have stored handles
}

func newToolSet(j *journal.Journal, within *scope.Scope, belays, programs []tool.Tool) toolSet {
	s := toolSet{journal: j, scope: within, resumable: []tool.Tool{within.Servers.TaskTool()}}
	tools := slices.Clone(belays)
	for _, own := range programs { // a program's tool wins, also over one that belay gains later
		own = reportsOnResume(own)
		s.resumable = append(s.resumable, own)
		tools = append(slices.DeleteFunc(tools, func(t tool.Tool) bool {
			return t.Name == own.Name || t.Name == coding.PatchTool && own.Name == coding.EditTool
		}), own)
	}
	s.resumable = append(s.resumable, belays...)
	s.own = s.filter(tools)
	return s
}

// filter leaves out the tools that a named subagent does not have.
func (s *toolSet) filter(tools []tool.Tool) []tool.Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return !s.scope.HasTool(t.Name) })
}

// all returns every tool that can be called now.
func (s *toolSet) all() []tool.Tool {
	return slices.Concat(s.own, s.filter(s.scope.Servers.Tools()))
}

// toolbox returns the tools of a step with this model. It waits for servers that are starting.
func (s *toolSet) toolbox(ctx context.Context, m *model.Model) builtin.Toolbox {
	served := s.scope.Servers.AwaitTools(ctx)
	s.scope.Grants.RevokeChanged(served)
	return builtin.NewToolbox(s.journal, m, s.own, s.filter(served)).OneOf(coding.EditTools(m.Ref()))
}

// errNoTool is the kind of error for a task that only another program can resume.
var errNoTool = errors.New("no tool resumes the task")

// resume gives a stored handle to the tool that it names.
func (s *toolSet) resume(handle tool.Handle) (tool.Func, error) {
	for _, t := range s.resumable {
		if t.Name == handle.Source && t.Resume != nil {
			return t.Resume(handle)
		}
	}
	return nil, fault.Of(errNoTool, fmt.Errorf("there is no tool %q here that can resume it; only the program that started it has one", handle.Source))
}

// reportsOnResume makes a program's tool show as working once it is resumed. It may never
// report by itself, and the next turn would wait for its first status.
func reportsOnResume(t tool.Tool) tool.Tool {
	resume := t.Resume
	if resume == nil {
		return t
	}
	t.Resume = func(handle tool.Handle) (tool.Func, error) {
		follow, err := resume(handle)
		if err != nil {
			return nil, err
		}
		if follow == nil {
			return nil, fmt.Errorf("the Resume of the tool %q returned no function", t.Name)
		}
		return func(ctx context.Context, call tool.Call) (tool.Result, error) {
			call.Report(session.Progress{Message: "picked up again"})
			return follow(ctx, call)
		}, nil
	}
	return t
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

// withPatchCalls turns each command that only applies a patch into a call of the tool for that,
// so that the rules, hooks and undo of an edit hold for it.
func withPatchCalls(dir string, replied []fold.Call, tools []tool.Tool) []fold.Call {
	calls := slices.Clone(replied)
	for i, c := range calls {
		if c.Name != coding.ShellTool {
			continue
		}
		if input, isPatch := coding.AsPatch(dir, c.Input); isPatch && slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Name == coding.PatchTool }) {
			calls[i].Name, calls[i].Input = coding.PatchTool, input
		}
	}
	return calls
}
