package sandbox

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/tool"
)

// secretVariables remembers [redact.LooksSecret] for each "NAME=value", since every command has the same ones.
var secretVariables sync.Map

// passes reports whether a sandboxed command gets a variable, given as "NAME=value".
func passes(policy permission.Policy, variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	looksSecret, known := secretVariables.Load(variable)
	if !known {
		looksSecret = redact.LooksSecret(name, value)
		secretVariables.Store(variable, looksSecret)
	}
	return policy.PassesVariable(name, looksSecret.(bool))
}

// environment returns env as the command gets it.
func (c Confinement) environment(env []string) (kept []string) {
	for _, variable := range env {
		switch name, _, _ := strings.Cut(variable, "="); {
		case name == "PATH" && c.programs != "":
			kept = append(kept, "PATH="+beforeSystemPrograms(variable[len("PATH="):], c.programs))
		case passes(c.command.Policy, variable), slices.Contains(c.command.Consented, tool.Need{Access: permission.ReadVariable, Target: name}):
			kept = append(kept, variable)
		case strings.HasPrefix(name, "GIT_CONFIG_KEY_"): // git fails if one of a pair is missing
			kept = append(kept, name+"=belay.withheld")
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			kept = append(kept, name+"=")
		default:
			if address, err := url.Parse(variable[len(name)+1:]); err == nil && isRegistry().MatchString(name) && address.User != nil {
				address.User = nil // the tool would otherwise turn to the public registry
				kept = append(kept, name+"="+address.String())
			}
		}
	}
	if c.command.ReadOnly {
		kept = append(kept, "GIT_OPTIONAL_LOCKS=0")
	}
	return append(kept, c.variables...)
}

var isRegistry = plaintext.LazyRegexp(`(?i)^GOPROXY$|(INDEX|INDEX_URL|REGISTRY)$`)

// withheld returns the names of belay's variables that a command does not get.
func withheld(policy permission.Policy) (names []string) {
	for _, variable := range redact.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !passes(policy, variable) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
