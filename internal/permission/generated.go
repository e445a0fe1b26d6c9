package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// Teams deny Claude Code their dependencies, build output and lock files to save tokens, or to keep it from
// editing those by hand. Its rules do not bind a compiler or git, and they hide no secret. If the sandbox
// enforced them, no build or test would work.

var (
	generatedNames = strings.Fields(`.git dist build out target bin obj coverage vendor .venv venv .cache Pods DerivedData
		package-lock.json pnpm-lock.yaml bun.lockb go.sum`)
	generatedEndings = strings.Fields(".lock .log .map .min.js .min.css .snap")
)

// namesGenerated reports whether a pattern of paths is about files that programs make and need.
func namesGenerated(pattern string) bool {
	name := path.Base(strings.TrimSuffix(strings.TrimSuffix(pattern, "/*"), "/**"))
	return !strings.HasPrefix(pattern, "~") && (slices.Contains(generatedNames, name) || paths.IsBuildFolder(name) || paths.IsBuildFile(name) ||
		slices.ContainsFunc(generatedEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }))
}

// forPrograms returns the policy without the rules that bind only the model's own reading and editing.
func (p Policy) forPrograms() Policy {
	spares := func(r Rule) bool { return r.sparesPrograms }
	if p.restricts(spares) {
		p.Deny, p.Ask = slices.DeleteFunc(slices.Clone(p.Deny), spares), slices.DeleteFunc(slices.Clone(p.Ask), spares)
	}
	return p
}

// showsOrEdits reports whether a command is one of the model's ways to read or change a file itself.
func (c command) showsOrEdits() bool {
	name := program(c.argv[0])
	return name != "git" && (slices.Contains(slices.Concat(readers, lookers, patternFirst, writers), name) || c.editsInPlace())
}
