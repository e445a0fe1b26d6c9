// Package git runs the git program for belay's own purposes, which the user has not
// been asked about. So it runs none of the programs that a repository's own settings name.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/text/shorten"
)

// A Repo is a work tree, and how git is run in it.
type Repo struct {
	// Dir is the top of the work tree.
	Dir string
	// Env adds to belay's environment.
	Env []string

	options []string
}

// Find returns the top of the work tree that holds dir. It starts no process.
func Find(dir string) (top string, found bool) {
	for top = dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, true
		}
		if top == filepath.Dir(top) {
			return "", false
		}
	}
}

// Open returns the repository whose work tree has this top. The filters in the user's
// own settings, such as Git LFS, stay on.
func Open(ctx context.Context, top string) (Repo, error) {
	r := Repo{Dir: top}
	listed, err := r.Run(ctx, "config", "--show-scope", "--name-only", "--list", "-z")
	fields := Fields(listed)
	var off []string
	for i := 0; i+1 < len(fields); i += 2 {
		if from, name := fields[i], fields[i+1]; (from == "local" || from == "worktree") && strings.HasPrefix(name, "filter.") {
			off = append(off, name, name[:strings.LastIndexByte(name, '.')]+".required")
		}
	}
	for _, name := range off {
		// Not -c, which would end the name at an equals sign in it.
		r.options = append(r.options, "--config-env="+name+"="+emptyVariable)
	}
	return r, err
}

const emptyVariable = "BELAY_GIT_EMPTY"

// Fields splits what git prints with -z.
func Fields(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// Command returns a git command that is ready to start. When ctx ends it is asked to
// stop, so that it can remove its lock files.
func (r Repo) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	program, err := loginpath.Find("git", r.Dir, os.Getenv("PATH"))
	if err != nil {
		return nil, err
	}
	quiet := []string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := exec.CommandContext(ctx, program, slices.Concat(quiet, r.options, args)...)
	cmd.Dir, cmd.WaitDelay = r.Dir, time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Env = slices.Concat(slices.DeleteFunc(redact.Environ(), namesRepository),
		[]string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C", emptyVariable + "="}, r.Env)
	return cmd, nil
}

// namesRepository is true of what git sets for a hook, from which belay may have been started.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
}

// Run returns a command's output without its last line end. Its error has git's own words.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	return r.Feed(ctx, "", args...)
}

// Feed is Run for a command that reads input.
func (r Repo) Feed(ctx context.Context, input string, args ...string) (string, error) {
	cmd, err := r.Command(ctx, args...)
	if err != nil {
		return "", err
	}
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %w: %s", args[0], cmp.Or(ctx.Err(), err), shorten.Line(string(failed.Stderr), 300))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
