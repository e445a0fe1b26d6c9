package scope

import (
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/worktree"
)

// worktrees returns those that lie between the user's files and the session's, the outermost first.
func (s *Scope) worktrees() (all []permission.Worktree) {
	if s.worktree.Root != "" {
		all = append(all, s.worktree)
	}
	for _, outer := range s.parents {
		if outer.hasWorktree() {
			all = append(all, outer.Worktree)
		}
	}
	return all
}

// InWorktree reports whether the session's files are a copy of the user's.
func (s *Scope) InWorktree() bool { return len(s.worktrees()) > 0 }

// InSubagentsWorktree reports whether they are also a copy of those of the user's session.
func (s *Scope) InSubagentsWorktree() bool { return slices.ContainsFunc(s.parents, parent.hasWorktree) }

// intoWorktree returns the folder that stands for one of the user's in the worktree of the user's session.
func (s *Scope) intoWorktree(dir string) string {
	if s.worktree.Root == "" {
		return dir
	}
	return s.worktree.Move(paths.Resolve(dir))
}

// HookFolder returns where a hook of the folder dir runs, so that it sees the session's files and not the user's.
func (s *Scope) HookFolder(dir string) string {
	for _, w := range s.worktrees() {
		dir = w.Move(paths.Resolve(dir))
	}
	return dir
}

// CodeVariables returns the variables, as NAME=VALUE, that have a hook, a job or a server load the worktree's
// code. Those run outside the sandbox, so none that chooses their programs is among them.
func (s *Scope) CodeVariables() []string {
	redirection := worktree.Redirect(s.worktrees(), s.Dir, redact.Environ())
	return slices.DeleteFunc(redirection.Variables, func(variable string) bool {
		return !strings.HasPrefix(variable, "PYTHONPATH=") && !strings.HasPrefix(variable, "NODE_PATH=")
	})
}
