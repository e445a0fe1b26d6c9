// Package permission owns the decision whether a call runs, is asked about, or
// is refused.
package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/tool"
)

// A Mode says how much runs without asking.
type Mode string

// The modes, from the least that is free to the most.
const (
	Plan Mode = "plan"
	Ask  Mode = "ask"
	Edit Mode = "edit"
	Auto Mode = "auto"
	Full Mode = "full"
)

// Modes lists the modes in order.
var Modes = []Mode{Plan, Ask, Edit, Auto, Full}

// UnmarshalText reads a mode in any case.
func (m *Mode) UnmarshalText(text []byte) error {
	if *m = Mode(strings.ToLower(strings.TrimSpace(string(text)))); !slices.Contains(Modes, *m) {
		return fmt.Errorf("unknown mode %q; use plan, ask, edit, auto or full", text)
	}
	return nil
}

// ExecuteConfined is [tool.Execute] for a tool that puts the command in the
// sandbox, which only belay's own shell can.
const ExecuteConfined tool.Access = "execute-confined"

// A Policy is what a session is allowed at one moment. Its paths are absolute,
// and hold no symbolic link.
type Policy struct {
	Mode Mode
	// Roots are the session's folders. Commands start in the first.
	Roots []string
	// Own are belay's settings and state, and Readable the folders whose files
	// the model may read wherever they are.
	Own, Readable []string
	// Allow holds the settings' rules and the session's grants. Deny wins.
	Allow, Deny []Rule
}

// A Verdict is what becomes of a call. The zero value lets it run.
type Verdict struct {
	// Refusal is set if the call must not run, whatever the user would say.
	Refusal error
	// Reasons say why the user must be asked.
	Reasons []string
	// Grants would let the call run unasked. It is empty if none could.
	Grants []Rule

	ungrantable bool
}

var errPlan = errors.New("the session is in plan mode, which is read only, so this did not run; finish your plan and let the user switch modes")

// Judge decides on a call's needs.
func (p Policy) Judge(needs ...tool.Need) Verdict {
	var v Verdict
	for _, need := range needs {
		if p.Mode == Plan && need.Access != tool.Read && need.Access != tool.Query {
			return Verdict{Refusal: errPlan}
		}
		switch need.Access {
		case tool.Use, tool.Query:
			p.judgeTool(&v, need)
		case tool.Read, tool.Write:
			p.judgePath(&v, need.Access, need.Target, wholeProject)
		case tool.Execute, ExecuteConfined:
			p.judgeScript(&v, need.Target, need.Access == ExecuteConfined)
		default:
			v.ask(fmt.Sprintf("it needs %s on %s", need.Access, need.Target), Rule{})
		}
	}
	if v.ungrantable {
		v.Grants = nil
	}
	return v
}

// Free reports whether the call runs without a question.
func (v Verdict) Free() bool { return v.Refusal == nil && len(v.Reasons) == 0 }

// ask takes the zero rule if no grant could spare the question.
func (v *Verdict) ask(reason string, grant Rule) {
	if !slices.Contains(v.Reasons, reason) {
		v.Reasons = append(v.Reasons, reason)
	}
	if grant == (Rule{}) {
		v.ungrantable = true
	} else if !slices.Contains(v.Grants, grant) {
		v.Grants = append(v.Grants, grant)
	}
}

// denied refuses the call if a deny rule matches.
func (p Policy) denied(v *Verdict, matches func(Rule) bool) bool {
	i := slices.IndexFunc(p.Deny, matches)
	if i >= 0 {
		v.Refusal = fmt.Errorf("the user's settings deny this, by the rule %q; do not try it another way", p.Deny[i])
	}
	return i >= 0
}

func (p Policy) judgeTool(v *Verdict, need tool.Need) {
	matches := func(r Rule) bool { return r.kind == toolRule && glob(r.pattern, need.Target) }
	if !p.denied(v, matches) && need.Access == tool.Use && p.Mode != Full && !slices.ContainsFunc(p.Allow, matches) {
		v.ask(need.Target+" is not marked read-only", Rule{toolRule, need.Target})
	}
}
