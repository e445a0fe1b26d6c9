package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
)

// A command in a worktree inherits an environment that was made for the origin. Left as it is, that would
// have its tests run the origin's code, and pass or fail whatever the worktree holds.

// codeVariables name the places from which programs load code.
var codeVariables = strings.Fields(`PATH PYTHONPATH MYPYPATH VIRTUAL_ENV CONDA_PREFIX UV_PROJECT_ENVIRONMENT NODE_PATH
	RUBYLIB BUNDLE_GEMFILE PERL5LIB PERLLIB CLASSPATH GOWORK GOPATH JULIA_PROJECT JULIA_LOAD_PATH R_LIBS
	LD_LIBRARY_PATH DYLD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH`)

// A Redirection has a command in a worktree run that worktree's code.
type Redirection struct {
	// Variables add to the command's environment.
	Variables []string
	// Warnings say where the command may still run the origin's code.
	Warnings []string

	virtualenvs []virtualenv
}

// Prepare makes the folders that the variables name.
func (r Redirection) Prepare() error {
	for _, v := range r.virtualenvs {
		if err := v.update(); err != nil {
			return fmt.Errorf("belay could not make a Python environment for this worktree, so Python may run the original checkout's code: %w", err)
		}
	}
	return nil
}

// Redirect returns the redirection for a command with this environment that runs in dir. worktrees are
// those of its policy, the outermost first. It starts no process.
func Redirect(worktrees []permission.Worktree, dir string, env []string) Redirection {
	if len(worktrees) == 0 {
		return Redirection{}
	}
	r := redirector{worktrees: worktrees, root: worktrees[len(worktrees)-1].Root, dir: dir, lists: map[string][]string{}}
	inherited := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		inherited[name] = value
	}
	for _, name := range codeVariables {
		r.moveList(name, filepath.SplitList(inherited[name]))
	}
	r.redirectPython()
	r.checkNodeModules()

	result := Redirection{Warnings: r.warnings[:min(len(r.warnings), maxWarnings)], virtualenvs: r.virtualenvs}
	for _, name := range codeVariables {
		if value := strings.Join(r.lists[name], string(filepath.ListSeparator)); value != inherited[name] {
			result.Variables = append(result.Variables, name+"="+value)
		}
	}
	return result
}

// NamedOrigin returns the name by which a command line leads into the origin of one of the worktrees, or "".
// aliases are other names that folders in an origin have, as through a link.
func NamedOrigin(worktrees []permission.Worktree, line string, aliases ...string) string {
	if len(worktrees) == 0 {
		return ""
	}
	line = strings.ReplaceAll(line, worktrees[len(worktrees)-1].Root, "") // it may lie within an origin
	for _, w := range worktrees {
		aliases = append(aliases, w.Origin)
	}
	for _, folder := range aliases {
		names := []string{folder}
		if below, inHome := strings.CutPrefix(folder, paths.Home("~")+"/"); inHome {
			names = append(names, "~/"+below, "$HOME/"+below)
		}
		for _, name := range names {
			if regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(name) + `($|[^\w.-])`).MatchString(line) {
				return name
			}
		}
	}
	return ""
}

// maxWarnings is how many warnings stand under one command's output.
const maxWarnings = 5

// A redirector works out one redirection.
type redirector struct {
	worktrees []permission.Worktree
	root, dir string
	// lists has the new entries of each variable.
	lists       map[string][]string
	warnings    []string
	virtualenvs []virtualenv
}

// counterpart returns the worktree's place for a path in an origin. It is empty for any other path.
func (r *redirector) counterpart(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	if moved := r.move(path); moved != path {
		return moved
	}
	if resolved := paths.Resolve(path); r.move(resolved) != resolved { // the user may reach the project through a link
		return r.move(resolved)
	}
	return ""
}

func (r *redirector) move(path string) string {
	if paths.Within(r.root, path) {
		return path
	}
	for _, w := range r.worktrees {
		path = w.Move(path)
	}
	return path
}

func (r *redirector) moveList(name string, entries []string) {
	for _, entry := range entries {
		moved := r.counterpart(entry)
		switch {
		case moved == "":
			r.lists[name] = append(r.lists[name], entry)
		case exists(moved):
			r.lists[name] = append(r.lists[name], moved)
		default:
			if name == "PATH" { // the command itself may make that folder, as with a new virtualenv
				r.lists[name] = append(r.lists[name], moved)
			}
			r.lists[name] = append(r.lists[name], entry)
			if exists(entry) && !isPython(entry) && !isPython(filepath.Dir(entry)) {
				r.warn(name + " has " + quote(entry) + ", which this worktree lacks")
			}
		}
	}
}

// exists follows links.
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (r *redirector) warn(cause string) {
	text := cause + ". What loads from there is the original checkout's code, without your changes."
	if !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
	}
}
