package coding

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/worktree"
)

// environment returns a command's variables, and what is to be said under its output.
func (s *Shell) environment(script permission.Script) (env, warnings []string) {
	path := loginpath.Get()
	if script.Runs("belay") && script.Mentions("merge") {
		path = s.withOwnProgram(path)
	}
	env = shellEnv(path)
	worktrees := s.session.Policy().Worktrees
	redirection := worktree.Redirect(worktrees, s.dir, env)
	if !script.ChangesNothing() && !script.Git(nil).Alone { // else it runs none of the project's code
		warnings = redirection.Warnings
		if err := redirection.Prepare(); err != nil {
			warnings = append(warnings, err.Error())
		}
		if origin := worktree.NamedOrigin(worktrees, script.Source()); origin != "" {
			warnings = append(warnings, "The command names "+origin+", which is the original checkout. The code there lacks your changes.")
		}
	}
	return append(env, redirection.Variables...), warnings
}

// warningsFor is for a command that runs already. Outside a worktree it does not wait for the login shell.
func (s *Shell) warningsFor(script permission.Script) (warnings []string) {
	if _, inWorktree := s.session.Policy().Worktree(); inWorktree {
		_, warnings = s.environment(script)
	}
	return warnings
}

// shellEnv turns off pagers and prompts, which would wait for a person, and CDPATH, which could mislead a cd.
func shellEnv(path string) []string {
	return append(redact.Environ(), "PATH="+path, "CDPATH=", "TERM=dumb", "NO_COLOR=1",
		"PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "MANPAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0")
}

// withOwnProgram returns a PATH on which "belay" is this very program. A worktree's report tells the model
// to run it, and an editor may have started it from anywhere, under any name.
func (s *Shell) withOwnProgram(path string) string {
	self, isBelay := worktree.Program()
	if !isBelay {
		return path
	}
	folder := filepath.Join(s.folder, "bin")
	link := filepath.Join(folder, "belay")
	if target, _ := os.Readlink(link); target != self {
		_ = os.MkdirAll(folder, 0o700)
		_ = os.Remove(link)
		_ = os.Symlink(self, link) // another command may have just made it
	}
	if target, _ := os.Readlink(link); target != self || runtime.GOOS == "windows" {
		return path + string(filepath.ListSeparator) + filepath.Dir(self)
	}
	return folder + string(filepath.ListSeparator) + path
}

// followedBy returns a noter that adds these lines to a note.
func (note noter) followedBy(lines []string) noter {
	return func(output string, failed bool) string { return note(output, failed) + bracketed(lines) }
}
