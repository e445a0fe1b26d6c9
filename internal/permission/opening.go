package permission

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// This file has the needs that open a part of the sandbox to one command, or let its change stay.

// envFiles is the one pattern of names that allows special paths.
const envFiles = ".env*"

var variablePattern = plaintext.LazyRegexp(`^[A-Za-z_*][\w*]*$`)

// VariableRule returns the rule for an entry of sandbox.env.
func VariableRule(entry string) (r Rule, err error) {
	if r.UnmarshalText([]byte("env:"+strings.TrimPrefix(entry, "$"))) != nil {
		name, _, _ := strings.Cut(entry, "=") // what follows may be a secret
		return r, fmt.Errorf(`the entry for %q is not just a variable's name; write one like "NPM_TOKEN" or "TEST_*"`, name)
	}
	return r, nil
}

func (p Policy) judgeOpening(v *Verdict, need tool.Need) {
	v.Paths = append(v.Paths, need)
	switch need.Access {
	case ReadEnvFiles:
		if grant := (Rule{kind: readRule, pattern: escapeGlob(need.Target) + "/**/" + envFiles}); !slices.Contains(p.Allow, grant) {
			v.ask(because(session.ReasonProtectedPath, need.Target, "it can read the .env files in "+need.Target+", which may hold secrets"), grant)
		}
	case ReadVariable:
		if names := namesVariable(need.Target); !p.denied(v, names) && !slices.ContainsFunc(p.Allow, names) {
			v.ask(because(session.ReasonSecretVariable, need.Target, "it gets the variable "+need.Target+", which looks like a secret"), Rule{kind: envRule, pattern: need.Target})
		}
	case CheckOut:
		v.ask(because(session.ReasonProtectedPath, need.Target, "git may change "+need.Target+", so the whole command would get to write there"), Rule{})
	}
}

func (p Policy) judgeChange(v *Verdict, path string) {
	at := resolvedPath{path, path} // a link that has been made there is the change
	if !p.deniesPath(v, tool.Write, at) && !slices.ContainsFunc(p.Allow, func(r Rule) bool { return p.names(r, tool.Write, path) }) {
		v.ask(because(session.ReasonProtectedPath, path, path+" has changed while a command ran, and can decide what runs later, outside the sandbox"), Rule{})
	}
}

func namesVariable(name string) func(Rule) bool {
	return func(r Rule) bool { return r.kind == envRule && glob(r.pattern, name) }
}

// PassesVariable reports whether the rules let a sandboxed command have a variable.
func (p Policy) PassesVariable(name string, looksSecret bool) bool {
	names := namesVariable(name)
	return !slices.ContainsFunc(p.Deny, names) && (!looksSecret || slices.ContainsFunc(p.Allow, names))
}
