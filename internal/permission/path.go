package permission

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A resolvedPath is a path as it was given, and with its links followed.
type resolvedPath struct{ given, real string }

// A grantScope is how much "always" grants for a write in the project. A yes to a
// command's redirect is not one to every edit.
type grantScope bool

const oneFile, wholeProject grantScope = false, true

func (p Policy) judgePath(v *Verdict, access tool.Access, path string, grant grantScope) {
	p.judgeResolved(v, access, resolvedPath{filepath.Clean(path), paths.Resolve(path)}, grant)
}

// JudgeFound decides on reading a file that a search came upon. A search knows
// where its clean paths lead, and following their links again would double its time.
func (p Policy) JudgeFound(path, resolved string) (v Verdict) {
	p.judgeResolved(&v, tool.Read, resolvedPath{path, resolved}, oneFile)
	return v
}

func (p Policy) judgeResolved(v *Verdict, access tool.Access, at resolvedPath, grant grantScope) {
	if access == tool.Write && p.BelongsToParent(at.real) {
		v.Refusal = p.errParents(at.real)
		return
	}
	if p.judgeProtected(v, access, at) {
		return
	}
	root, inside := paths.Containing(p.Roots, at.real)
	_, inParents := paths.Containing(p.ParentRoots, at.real)
	switch {
	case inParents && access == tool.Read:
	case slices.ContainsFunc(p.Allow, func(r Rule) bool { return p.covers(r, access, at.real) }):
	case !inside && access == tool.Read && dependencies(at.real) != "":
		store := dependencies(at.real)
		v.askAbout(access, at, because(session.ReasonOutsideProject, store, "it reads the dependencies' source in "+store), Rule{kind: readRule, pattern: escapeGlob(store) + "/**"})
	case !inside:
		pattern := escapeGlob(at.real)
		if info, err := os.Stat(at.real); err == nil && info.IsDir() {
			pattern = strings.TrimSuffix(pattern, "/") + "/**"
		}
		v.askAbout(access, at, because(session.ReasonOutsideProject, at.real, at.real+" is outside the project"), Rule{kind: ruleKind(access), pattern: pattern})
	case access == tool.Write && p.Mode == ModeAsk && grant == oneFile:
		v.ask(changes(at.real), Rule{kind: writeRule, pattern: escapeGlob(at.real)})
	case access == tool.Write && p.Mode == ModeAsk:
		v.ask(changes(at.real), Rule{kind: writeRule, pattern: escapeGlob(root) + "/**"})
	}
}

// judgeProtected applies what holds in a sandbox too, and reports whether that settles it.
func (p Policy) judgeProtected(v *Verdict, access tool.Access, at resolvedPath) (settled bool) {
	_, readable := paths.Containing(p.Readable, at.real)
	if p.deniesPath(v, access, at) || p.Mode == ModeFull || readable && access == tool.Read || p.inTemp(at.real) {
		return true
	}
	what := p.sensitive(access, at)
	if what == "" {
		return false
	}
	if !slices.ContainsFunc(p.Allow, func(r Rule) bool { return p.names(r, access, at.real) }) {
		v.askAbout(access, at, because(session.ReasonProtectedPath, at.given, at.given+" "+what), Rule{kind: ruleKind(access), pattern: escapeGlob(at.real)})
	} else {
		v.Paths = append(v.Paths, tool.Need{Access: access, Target: at.real})
	}
	return true
}

func (p Policy) deniesPath(v *Verdict, access tool.Access, at resolvedPath) bool {
	hadReasons := len(v.Reasons)
	isDenied := p.denied(v, func(r Rule) bool {
		// What must not be read cannot be edited either: an edit reads.
		return slices.ContainsFunc([]tool.Access{access, tool.Read}, func(a tool.Access) bool {
			return r.kind == ruleKind(a) && (a == access || !r.sparesPrograms) && (p.forbids(r, at.real) || p.forbids(r, at.given))
		})
	})
	if len(v.Reasons) > hadReasons { // a yes to an ask rule opens the path
		v.Paths = append(v.Paths, tool.Need{Access: access, Target: at.real})
	}
	return isDenied
}

func (p Policy) inTemp(path string) bool { return p.Temp != "" && paths.Within(p.Temp, path) }

// covers reports whether an allow rule holds for a path.
func (p Policy) covers(r Rule, access tool.Access, path string) bool {
	return r.permits(access) && holds(r.globFrom(p.Roots[0]), path)
}

// names reports whether an allow rule spells out a special path, or a special
// folder above it. "Everything in this folder" and "*.json" do not mean these.
func (p Policy) names(r Rule, access tool.Access, path string) bool {
	pattern := strings.TrimSuffix(r.globFrom(p.Roots[0]), "/**")
	name := pattern[strings.LastIndex(pattern, "/")+1:]
	if !r.permits(access) || name != envFiles && strings.ContainsAny(escaped().ReplaceAllString(name, ""), "*?[") {
		return false
	}
	for !glob(pattern, filepath.ToSlash(path)) {
		above := filepath.Dir(path)
		if above == path || p.sensitive(access, resolvedPath{above, above}) == "" {
			return false
		}
		path = above
	}
	return true
}

// forbids reports whether a deny rule holds for a path. It starts at each root,
// and a name without a slash is found anywhere, except among the folders that
// hold the project: "build" must not deny all of ~/build/app.
func (p Policy) forbids(r Rule, path string) bool {
	return p.forbidsSpelled(r, path, asSpelled) || p.ignoresCase() && p.forbidsSpelled(r, p.foldPath(path), fold)
}

// forbidsSpelled takes a path that spell has been applied to.
func (p Policy) forbidsSpelled(r Rule, path string, spell func(string) string) bool {
	if strings.Contains(r.pattern, "/") {
		return slices.ContainsFunc(p.AllRoots(), func(root string) bool { return holds(spell(r.globFrom(root)), path) })
	}
	shared := spell(p.Roots[0])
	for !paths.Within(shared, path) {
		if shared == filepath.Dir(shared) { // the path is on another drive
			return holds("**/"+spell(r.pattern), path)
		}
		shared = filepath.Dir(shared)
	}
	return holds(spell(r.globFrom(shared)), path)
}

// permits takes a rule that allows a write to allow a read too.
func (r Rule) permits(access tool.Access) bool {
	return r.kind == writeRule || r.kind == ruleKind(access)
}

// From returns a rule whose relative pattern starts at dir, whatever the session's folders.
func (r Rule) From(dir string) Rule {
	if (r.kind == readRule || r.kind == writeRule) && !filepath.IsAbs(r.pattern) && !strings.HasPrefix(r.pattern, "~/") {
		r.pattern = r.globFrom(paths.Resolve(dir))
	}
	return r
}

// globFrom returns the rule's pattern as an absolute one. Without a slash, it
// names files in any folder below dir.
func (r Rule) globFrom(dir string) string {
	below := func(dir string) string { return strings.TrimSuffix(escapeGlob(dir), "/") + "/" }
	pattern := r.pattern
	switch rest, inHome := strings.CutPrefix(pattern, "~/"); {
	case inHome:
		pattern = below(paths.Resolve(paths.From("", "~"))) + rest
	case !strings.Contains(pattern, "/"):
		pattern = below(dir) + "**/" + pattern
	case !filepath.IsAbs(pattern):
		pattern = below(dir) + strings.TrimPrefix(pattern, "./")
	}
	return strings.TrimSuffix(pattern, "/")
}

// holds reports whether a pattern matches a path or a folder above it.
func holds(pattern, path string) bool {
	path = filepath.ToSlash(path)
	return glob(pattern, path) || glob(pattern+"/**", path)
}

// packageStores are the ends of the folders in which package managers keep source.
var packageStores = strings.Fields(`/pkg/mod/ /site-packages/ /dist-packages/ /node_modules/ /.cargo/registry/ /.cargo/git/ /.rustup/toolchains/
	/.m2/repository/ /.gradle/caches/ /.nuget/packages/ /.pub-cache/ /gems/`)

// dependencies returns the store of packages that holds a path, or nothing.
func dependencies(path string) string {
	if cache := os.Getenv("GOMODCACHE"); filepath.IsAbs(cache) && paths.Within(paths.Resolve(cache), path) {
		return paths.Resolve(cache)
	}
	slashed := filepath.ToSlash(path) + "/"
	for _, end := range packageStores {
		if i := strings.Index(slashed, end); i >= 0 {
			return path[:i+len(end)-1]
		}
	}
	return ""
}
