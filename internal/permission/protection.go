package permission

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A Protection is what a sandbox must do about a path, for the policy to hold.
type Protection struct {
	Hidden, ReadOnly bool
	// Denied is set if that is for a deny rule, and Anchored if that rule also names a
	// folder above the path.
	Denied, Anchored bool
	// Asked is set if it is for an ask rule, and so holds until the user consents.
	Asked bool
}

// Protection returns that of a path which exists.
func (p Policy) Protection(path string) Protection {
	p = p.forPrograms()
	at := resolvedPath{path, paths.Resolve(path)}
	var read, write Verdict
	p.judgeProtected(&read, tool.Read, at)
	p.judgeProtected(&write, tool.Write, at)
	anchored := func(r Rule) bool {
		return r.isAboutPaths() && strings.Contains(r.pattern, "/") && p.forbids(r, at.real)
	}
	return Protection{
		Hidden: !read.Free(), ReadOnly: !write.Free(), Denied: write.Refusal != nil, Anchored: p.restricts(anchored),
		Asked: write.Has(session.ReasonGuard),
	}
}

// AllowsByName reports whether an allow rule names this very path, as opposed to a folder above it.
func (p Policy) AllowsByName(access tool.Access, path string) bool {
	return slices.ContainsFunc(p.Allow, func(r Rule) bool {
		return r.permits(access) && (strings.TrimSuffix(r.globFrom(p.Roots[0]), "/**") == escapeGlob(path) || p.names(r, access, path))
	})
}

// SpelledOutReads returns the paths that an allow rule spells out, and that may be read.
func (p Policy) SpelledOutReads() (found []string) {
	for _, r := range p.Allow {
		if !r.permits(tool.Read) {
			continue
		}
		pattern := strings.TrimSuffix(r.globFrom(p.Roots[0]), "/**")
		named := filepath.FromSlash(escaped().ReplaceAllStringFunc(pattern, func(pair string) string { return pair[1:] }))
		if escapeGlob(named) == pattern && p.Judge(tool.Need{Access: tool.Read, Target: named}).Free() {
			found = append(found, named)
		}
	}
	return found
}

// A Search says how to find the paths that may need protection.
type Search struct {
	// Names are patterns for the names to look for below the roots, beside the special ones.
	Names []string
	// Globs are whole patterns.
	Globs []string

	// ignoresCase is set if Names are there folded too. anyCase then has Globs for every spelling.
	ignoresCase bool
	anyCase     []string
}

// Search returns the search for this policy's deny and ask rules.
func (p Policy) Search() (s Search) {
	p = p.forPrograms()
	for _, r := range slices.Concat(p.Deny, p.Ask) {
		if !r.isAboutPaths() {
			continue
		}
		for _, root := range p.AllRoots() {
			pattern := strings.TrimSuffix(r.globFrom(root), "/**")
			base, rest := doublestar.SplitPattern(pattern)
			if _, inside := paths.Containing(p.AllRoots(), filepath.FromSlash(base)); inside && strings.Contains(rest, "**") {
				s.Names = append(s.Names, path.Base(rest))
			} else {
				s.Globs = append(s.Globs, pattern)
			}
		}
	}
	slices.Sort(s.Names)
	slices.Sort(s.Globs)
	s.Names, s.Globs, s.ignoresCase = slices.Compact(s.Names), slices.Compact(s.Globs), p.ignoresCase()
	if s.ignoresCase {
		for _, name := range s.Names {
			s.Names = append(s.Names, fold(name))
		}
		for _, pattern := range s.Globs {
			s.anyCase = append(s.anyCase, inAnyCase(pattern, append([]string{paths.Resolve(paths.Home("~"))}, p.AllRoots()...)))
		}
	}
	return s
}

// Matches returns the paths that Globs name now.
func (s Search) Matches() (found []string) {
	for _, pattern := range slices.Concat(s.Globs, s.anyCase) {
		matches, _ := doublestar.FilepathGlob(pattern) // a rule's pattern is good
		found = append(found, matches...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Wants reports whether a file or folder of this name in dir may need protection.
func (s Search) Wants(dir, name string, isDir bool) bool {
	lower := strings.ToLower(name)
	inDotFolder := strings.HasPrefix(filepath.Base(dir), ".")
	return IsEnvFile(lower) && !isDir || lower == ".belay" || lower == ".mcp.json" ||
		inDotFolder && slices.ContainsFunc(EditorTasks, func(task string) bool { return strings.EqualFold(task, filepath.Base(dir)+"/"+name) }) ||
		slices.ContainsFunc(s.Names, func(pattern string) bool { return glob(pattern, name) || s.ignoresCase && glob(pattern, fold(name)) })
}

// NamedOutside returns the paths outside the session's folders that a script names, by their real paths.
func (p Policy) NamedOutside(ctx context.Context, s Script) []tool.Need {
	files := fileCheck{ctx: ctx, policy: p, verdict: new(Verdict), confined: true, dirs: []string{p.Roots[0]}}
	files.script(s.parsed)
	return files.outside
}

// NamedByCommands returns the paths in the session's folders that the commands among the needs name, by their real paths.
func (p Policy) NamedByCommands(ctx context.Context, needs []tool.Need) []string {
	files := fileCheck{ctx: ctx, policy: Policy{Mode: ModeFull, Roots: p.Roots}, verdict: new(Verdict), confined: true, dirs: []string{p.Roots[0]}}
	for _, need := range needs {
		if !slices.Contains([]tool.Access{tool.Execute, ExecuteConfined, ExecuteReadOnly, ExecuteOutside}, need.Access) {
			continue
		}
		s := ParseScript(need.Target).parsed
		files.script(s)
		for _, c := range s.commands {
			for _, w := range c.argv { // a program's path, or a test's as in go test ./db/... and pytest db/a.py::test
				name, _, _ := strings.Cut(strings.TrimSuffix(w.text, "/..."), "::")
				if !w.unknown && strings.Contains(w.text, "/") {
					files.argument(operand{access: tool.Read}, paths.From(p.Roots[0], name))
				}
			}
		}
	}
	return files.inside
}

// modeChangers alter a file's mode, owner or times, which Landlock does not guard.
var modeChangers = strings.Fields("chmod chown chgrp chattr setfacl touch")

// ChangesModes reports whether the script plainly changes a file's mode, owner or times. named is false if
// one of those files is only known when it runs.
func (s Script) ChangesModes() (changes, named bool) {
	named = true
	for _, c := range s.parsed.commands {
		if slices.Contains(modeChangers, program(c.argv[0])) {
			changes = true
			named = named && !slices.ContainsFunc(c.argv[1:], func(w word) bool { return w.unknown && !w.glob })
		}
	}
	return changes, named
}

// Mentions reports whether a text stands anywhere in the script.
func (s Script) Mentions(text string) bool { return strings.Contains(s.source, text) }

// Source returns the text that was parsed.
func (s Script) Source() string { return s.source }
