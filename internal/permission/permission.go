// Package permission owns the decision whether a call runs, is asked about, or
// is refused.
package permission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Mode says how much runs without asking.
type Mode string

// The modes, from the least that is free to the most.
const (
	ModePlan Mode = "plan"
	ModeAsk  Mode = "ask"
	ModeEdit Mode = "edit"
	ModeAuto Mode = "auto"
	ModeFull Mode = "full"
)

// Modes lists the modes in order.
var Modes = []Mode{ModePlan, ModeAsk, ModeEdit, ModeAuto, ModeFull}

// UnmarshalText reads a mode in any case.
func (m *Mode) UnmarshalText(text []byte) error {
	if *m = Mode(strings.ToLower(strings.TrimSpace(string(text)))); !slices.Contains(Modes, *m) {
		return fmt.Errorf("unknown mode %q; use plan, ask, edit, auto or full", text)
	}
	return nil
}

// These are for a tool that has the sandbox, which only belay's own shell does.
const (
	// ExecuteConfined is [tool.Execute] in the sandbox of the mode auto.
	ExecuteConfined tool.Access = "execute-confined"
	// ExecuteReadOnly is for a command for which [Script.OnlyReads] holds, in a sandbox that lets it do no more.
	ExecuteReadOnly tool.Access = "execute-read-only"
	// ExecuteOutside is for a command that would be in a sandbox, and asks not to be.
	ExecuteOutside tool.Access = "execute-outside"
	// CannotUndo goes with [ExecuteConfined]. Its target says why /undo could not take the command back.
	CannotUndo tool.Access = "cannot-undo"
	// Unprotected says in its target what this system's sandbox cannot keep a command from.
	Unprotected tool.Access = "unprotected"
	// ReadEnvFiles opens the .env files in the folder that is its target to a sandboxed command.
	ReadEnvFiles tool.Access = "read-env-files"
	// ReadVariable passes a variable that looks like a secret to a sandboxed command.
	ReadVariable tool.Access = "read-variable"
	// CheckOut opens a path to a sandboxed command in which git would change it.
	CheckOut tool.Access = "check-out"
	// KeepChange is for a protected path that has changed while a sandboxed command ran.
	KeepChange tool.Access = "keep-change"
	// Connect is a sandboxed command's connection to a host and port.
	Connect tool.Access = "connect"
	// Approve is the user's yes to a plan, which is asked for in every mode. Its target is the mode that follows.
	Approve tool.Access = "approve"
	// AcceptEdits is granted with it, if the user also wants to be asked about no edit.
	AcceptEdits tool.Access = "accept-edits"
)

// Fetch is a request of the fetch tool to a host and port.
const Fetch tool.Access = "fetch"

// These are free unless a rule or a hook says otherwise.
const (
	// Call is a call of the tool that its target names, whatever else that needs.
	Call tool.Access = "call"
	// Delegate starts the subagent that its target names.
	Delegate tool.Access = "delegate"
	// Confirm is a hook's wish that the user be asked. Its target is the reason.
	Confirm tool.Access = "confirm"
)

// A Policy is what a session is allowed at one moment. Its paths are absolute,
// and hold no symbolic link.
type Policy struct {
	Mode Mode
	// Roots are the session's folders. Commands start in the first.
	Roots []string
	// Own are belay's settings and state, and Readable the folders whose files
	// the model may read wherever they are.
	Own, Readable []string
	// Temp, if set, is the sandbox's temporary folder, in which the model is free.
	Temp string
	// Allow holds the settings' rules and the session's grants. Deny wins.
	Allow, Deny []Rule
	// Ask names what is asked about whatever the mode and Allow say.
	Ask []Rule
	// Worktrees are those that a subagent works in, the outermost first, and ParentRoots
	// the folders of the sessions above them. [Policy.In] sets both.
	Worktrees   []Worktree
	ParentRoots []string
	// Hooks, if set, returns the folders from which git runs hooks, beside .git/hooks. It may have to ask git.
	Hooks func() []string
	// System decides which spellings name one file. It is this one, if empty.
	System paths.System
}

// A Verdict is what becomes of a call. The zero value lets it run.
type Verdict struct {
	// Refusal is set if the call must not run, whatever the user would say.
	Refusal error
	// Reasons say why the user must be asked.
	Reasons []session.Reason
	// Grants would let the call run unasked. It is empty if none could.
	Grants []Rule
	// Paths are the reads and writes that the reasons are about, and those of special
	// paths that a rule allows, by their real paths. It also has the needs that open a
	// part of the sandbox.
	Paths []tool.Need

	ungrantable bool
}

// ErrPlan is the refusal of what plan mode does not allow.
var ErrPlan = errors.New("the session is in plan mode, which is read only, so this did not run; finish your plan, and offer it with propose_plan")

// Judge decides on a call's needs.
func (p Policy) Judge(needs ...tool.Need) Verdict {
	return p.JudgeContext(context.Background(), needs...)
}

// inPlan are the needs that plan mode does not refuse.
var inPlan = []tool.Access{tool.Read, tool.Query, ExecuteReadOnly, Unprotected, ReadEnvFiles, ReadVariable, KeepChange, Approve, Fetch, Call, Delegate, Confirm}

// JudgeContext is Judge for needs that may take long, as a wide glob does. If ctx ends,
// the refusal is its error.
func (p Policy) JudgeContext(ctx context.Context, needs ...tool.Need) Verdict {
	var v Verdict
	for _, need := range needs {
		if p.Mode == ModePlan && !slices.Contains(inPlan, need.Access) {
			return Verdict{Refusal: ErrPlan}
		}
		switch need.Access {
		case tool.Use, tool.Query:
			p.judgeTool(&v, need)
		case tool.Read, tool.Write:
			p.judgePath(&v, need.Access, need.Target, wholeProject)
		case tool.Execute, ExecuteConfined, ExecuteReadOnly, ExecuteOutside:
			p.judgeScript(ctx, &v, need, whyNoUndo(needs))
		case CannotUndo: // it is judged with its command
		case ReadEnvFiles, ReadVariable, CheckOut:
			p.judgeOpening(&v, need)
		case KeepChange:
			p.judgeChange(&v, need.Target)
		case Connect:
			p.judgeHost(&v, need.Target)
		case Fetch:
			p.judgeFetch(&v, need.Target)
		case Call:
			p.denied(&v, func(r Rule) bool { return r.namesCall(need.Target) })
		case Delegate:
			p.denied(&v, func(r Rule) bool { return r.kind == agentRule && glob(r.pattern, strings.ToLower(need.Target)) })
		case Confirm:
			v.ask(session.Reason{Kind: session.ReasonGuard, Text: need.Target}, Rule{})
		case Unprotected:
			v.ask(session.Reason{Kind: session.ReasonSandboxGap, Text: need.Target}, Rule{})
		case Approve:
			v.ask(because(session.ReasonEndsPlan, need.Target, "a yes switches from plan to the mode "+need.Target+", and the work begins"), Rule{})
		default:
			v.ask(because(session.ReasonOther, need.Target, fmt.Sprintf("it needs %s on %s", need.Access, need.Target)), Rule{})
		}
	}
	if v.ungrantable {
		v.Grants = nil
	}
	return v
}

// whyNoUndo returns the target of a [CannotUndo] among the needs, or "".
func whyNoUndo(needs []tool.Need) string {
	for _, need := range needs {
		if need.Access == CannotUndo {
			return need.Target
		}
	}
	return ""
}

// Has reports whether one of the reasons is of this kind.
func (v Verdict) Has(kind session.ReasonKind) bool {
	return slices.ContainsFunc(v.Reasons, func(r session.Reason) bool { return r.Kind == kind })
}

// Free reports whether the call runs without a question.
func (v Verdict) Free() bool { return v.Refusal == nil && len(v.Reasons) == 0 }

// ask takes the zero rule if no grant could spare the question.
func (v *Verdict) ask(reason session.Reason, grant Rule) {
	if !slices.Contains(v.Reasons, reason) {
		v.Reasons = append(v.Reasons, reason)
	}
	if grant == (Rule{}) {
		v.ungrantable = true
	} else if !slices.Contains(v.Grants, grant) {
		v.Grants = append(v.Grants, grant)
	}
}

// explain puts a reason first, if the user is asked anyway.
func (v *Verdict) explain(reason session.Reason) {
	if len(v.Reasons) > 0 && v.Reasons[0] != reason {
		v.Reasons = slices.Insert(v.Reasons, 0, reason)
	}
}

// askAbout is ask for a read or a write.
func (v *Verdict) askAbout(access tool.Access, at resolvedPath, reason session.Reason, grant Rule) {
	const mostReasons = 20 // no one reads on, and a wide glob has thousands
	if len(v.Reasons) >= mostReasons {
		reason, grant = session.Reason{Kind: session.ReasonOther, Text: "so are more files"}, Rule{}
	}
	v.ask(reason, grant)
	v.Paths = append(v.Paths, tool.Need{Access: access, Target: at.real})
}

// denied refuses the call if a deny rule matches. Otherwise it asks the user if an ask rule does.
func (p Policy) denied(v *Verdict, matches func(Rule) bool) bool {
	if i := slices.IndexFunc(p.Deny, matches); i >= 0 {
		v.Refusal = fmt.Errorf("the user's settings deny this, by the rule %s; do not try it another way", p.Deny[i].Written())
		return true
	}
	if i := slices.IndexFunc(p.Ask, matches); i >= 0 {
		v.ask(session.Reason{Kind: session.ReasonGuard, Text: "the rule " + p.Ask[i].Written() + " says so"}, Rule{})
	}
	return false
}

// restricts reports whether there is a deny rule or an ask rule of some kind.
func (p Policy) restricts(isOfKind func(Rule) bool) bool {
	return slices.ContainsFunc(p.Deny, isOfKind) || slices.ContainsFunc(p.Ask, isOfKind)
}

func (p Policy) judgeTool(v *Verdict, need tool.Need) {
	matches := func(r Rule) bool { return r.kind == toolRule && glob(r.pattern, need.Target) }
	if !p.denied(v, matches) && need.Access == tool.Use && p.Mode != ModeFull && !slices.ContainsFunc(p.Allow, matches) {
		v.ask(because(session.ReasonToolEffects, need.Target, need.Target+" is not marked read-only"), Rule{kind: toolRule, pattern: need.Target})
	}
}
