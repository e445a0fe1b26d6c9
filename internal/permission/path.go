package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/tool"
)

// A place is a path under both of its names.
type place struct{ given, real string }

// A reach is how much "always" grants for a write in the project. A yes to a
// command's redirect is not one to every edit.
type reach bool

const oneFile, wholeProject reach = false, true

func (p Policy) judgePath(v *Verdict, access tool.Access, path string, grant reach) {
	p.judgePlace(v, access, place{filepath.Clean(path), paths.Resolve(path)}, grant)
}

// JudgeFound decides on reading a file that a search came upon. A search knows
// where its clean paths lead, and following their links again would double its time.
func (p Policy) JudgeFound(path, resolved string) (v Verdict) {
	p.judgePlace(&v, tool.Read, place{path, resolved}, oneFile)
	return v
}

func (p Policy) judgePlace(v *Verdict, access tool.Access, at place, grant reach) {
	if p.guard(v, access, at) {
		return
	}
	root, inside := paths.Holder(p.Roots, at.real)
	switch {
	case slices.ContainsFunc(p.Allow, func(r Rule) bool { return p.covers(r, access, at.real) }):
	case !inside:
		pattern := literally(at.real)
		if info, err := os.Stat(at.real); err == nil && info.IsDir() {
			pattern = strings.TrimSuffix(pattern, "/") + "/**"
		}
		v.ask(at.real+" is outside the project", Rule{ruleKind(access), pattern})
	case access == tool.Write && p.Mode == Ask && grant == oneFile:
		v.ask("it changes "+at.real, Rule{writeRule, literally(at.real)})
	case access == tool.Write && p.Mode == Ask:
		v.ask("it changes "+at.real, Rule{writeRule, literally(root) + "/**"})
	}
}

// guard applies what holds in a sandbox too, and reports whether that settles it.
func (p Policy) guard(v *Verdict, access tool.Access, at place) (settled bool) {
	_, readable := paths.Holder(p.Readable, at.real)
	denies := func(r Rule) bool {
		// What must not be read cannot be edited either: an edit reads.
		return slices.ContainsFunc([]tool.Access{access, tool.Read}, func(a tool.Access) bool {
			return r.kind == ruleKind(a) && (p.covers(r, a, at.real) || p.covers(r, a, at.given))
		})
	}
	if p.denied(v, denies) || p.Mode == Full || readable && access == tool.Read {
		return true
	}
	what := p.sensitive(access, at)
	if what == "" {
		return false
	}
	// "Everything in the project" does not mean these.
	names := func(r Rule) bool { return !strings.HasSuffix(r.pattern, "*") && p.covers(r, access, at.real) }
	if !slices.ContainsFunc(p.Allow, names) {
		v.ask(at.given+" "+what, Rule{ruleKind(access), literally(at.real)})
	}
	return true
}

// covers reports whether a rule names a path. Leave to write includes reading.
// A pattern without a slash names files in any folder; any other that is
// relative starts at the project.
func (p Policy) covers(r Rule, access tool.Access, path string) bool {
	if r.kind != writeRule && r.kind != ruleKind(access) {
		return false
	}
	pattern := r.pattern
	switch rest, inHome := strings.CutPrefix(pattern, "~/"); {
	case inHome:
		pattern = literally(paths.Resolve(paths.From("", "~"))) + "/" + rest
	case !strings.Contains(pattern, "/"):
		pattern = literally(p.Roots[0]) + "/**/" + pattern
	case !filepath.IsAbs(pattern):
		pattern = literally(p.Roots[0]) + "/" + strings.TrimPrefix(pattern, "./")
	}
	pattern, path = strings.TrimSuffix(pattern, "/"), filepath.ToSlash(path)
	return glob(pattern, path) || glob(pattern+"/**", path)
}

// sensitive says what is special about a path, if anything is.
func (p Policy) sensitive(access tool.Access, at place) string {
	for _, dir := range p.Own {
		// A project may lie inside belay's folder, if that is the home folder.
		if root, inside := paths.Holder(p.Roots, at.real); paths.Within(dir, at.real) && (!inside || root == dir || !paths.Within(dir, root)) {
			return "is belay's own"
		}
	}
	for _, path := range []string{at.given, at.real} {
		if root, inside := paths.Holder(p.Roots, path); inside {
			path = path[len(root):]
		}
		// Lower case, for file systems that ignore it.
		path = "/" + strings.ToLower(filepath.ToSlash(path)) + "/"
		name := filepath.Base(path)
		switch {
		case (name == ".env" || name == ".envrc" || strings.HasPrefix(name, ".env.")) && !slices.Contains(samples, filepath.Ext(name)):
			return "may hold secrets"
		case strings.Contains(path, "/.git/hooks/"), access == tool.Write && strings.Contains(path, "/.git/"):
			return "can make git run programs"
		case access == tool.Write && (strings.Contains(path, "/.belay/") || name == ".mcp.json"):
			return "is one of belay's settings"
		}
	}
	return ""
}

var samples = []string{".example", ".sample", ".template", ".dist"}
