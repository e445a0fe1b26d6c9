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
	"strconv"
	"strings"
	"time"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/redact"
)

// A Repo is a work tree, and how git is run in it.
type Repo struct {
	// Dir is the top of the work tree.
	Dir string
	// Env adds to belay's environment.
	Env []string

	// settings override git's own configuration. Later ones override earlier ones.
	settings []setting
	// loginPath is set if git gets the PATH of the user's terminal.
	loginPath bool
}

type setting struct{ name, value string }

// With returns the repository with a setting that overrides git's configuration files.
func (r Repo) With(name, value string) Repo {
	r.settings = append(slices.Clip(r.settings), setting{name, value})
	return r
}

// WithLoginPath returns the repository with the git, and the PATH, of the user's terminal.
// The first such command waits for the login shell.
func (r Repo) WithLoginPath() Repo {
	r.loginPath = true
	return r
}

// Find returns the top of the work tree that holds dir. It starts no process.
func Find(dir string) (top string, found bool) {
	for top = dir; ; top = filepath.Dir(top) {
		if paths.HasEntry(top, ".git") {
			return top, true
		}
		if top == filepath.Dir(top) {
			return "", false
		}
	}
}

// Folder returns the work tree's own git folder. It starts no process.
func (r Repo) Folder() string {
	entry := filepath.Join(r.Dir, ".git")
	return cmp.Or(PathIn(entry), entry)
}

// CommonFolder returns the git folder with the objects and refs, which linked worktrees share. Its
// path contains no symbolic link.
func (r Repo) CommonFolder(ctx context.Context) (string, error) {
	folder, err := r.Run(ctx, "rev-parse", "--git-common-dir")
	return paths.Resolve(paths.From(r.Dir, folder)), err
}

// PathIn returns the path that is written in one of git's small files, such as a linked worktree's
// .git, with its links resolved. It is empty if there is no such file.
func PathIn(file string) string {
	text, err := paths.ReadRegular(file, 1<<20)
	if err != nil {
		return ""
	}
	return paths.Resolve(paths.From(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))))
}

// Open returns the repository whose work tree has this top. The filters in the user's
// own settings, such as Git LFS, stay on, and are found on the login PATH.
func Open(ctx context.Context, top string) (Repo, error) {
	r := Repo{Dir: top}
	listed, err := r.Run(ctx, "config", "--show-scope", "--name-only", "--list", "-z")
	fields := Fields(listed)
	for i := 0; i+1 < len(fields); i += 2 {
		switch from, name := fields[i], fields[i+1]; {
		case !strings.HasPrefix(name, "filter."):
		case from == "local" || from == "worktree":
			required := name[:strings.LastIndexByte(name, '.')] + ".required"
			r = r.With(name, "").With(required, "")
		default:
			r = r.WithLoginPath()
		}
	}
	return r, err
}

// SaysNo reports whether err is git's "no" to a question, as opposed to a failure.
func SaysNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// Fields splits what git prints with -z.
func Fields(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// Command returns a git command that is ready to start. When ctx ends it is asked to
// stop, so that it can remove its lock files.
func (r Repo) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	path := r.searchPath()
	program, err := findGit(path)
	if err != nil {
		return nil, err
	}
	options := []string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	env := []string{"PATH=" + path, "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C"}
	for i, s := range r.settings {
		// Not -c, which would end the name at an equals sign in it.
		variable := "BELAY_GIT_SETTING_" + strconv.Itoa(i)
		options = append(options, "--config-env="+s.name+"="+variable)
		env = append(env, variable+"="+s.value)
	}
	cmd := exec.CommandContext(ctx, program, append(options, args...)...)
	cmd.Dir, cmd.WaitDelay = r.Dir, time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Env = slices.Concat(slices.DeleteFunc(redact.Environ(), namesRepository), env, r.Env)
	return cmd, nil
}

// findGit waits for the login shell only if path has no git.
func findGit(path string) (string, error) {
	if program, found := loginpath.LookTrusted(path, "git"); found {
		return program, nil
	}
	return loginpath.FindTrusted("git", "", "")
}

// searchPath leaves out the folders through which a project could supply git or a filter's program.
func (r Repo) searchPath() string {
	if !r.loginPath {
		if path := loginpath.Trusted(os.Getenv("PATH")); path != "" { // an empty one would mean the current folder
			return path
		}
	}
	return loginpath.TrustedPath("")
}

// namesRepository reports whether a variable points git at a repository. git sets those for a hook, from
// which belay may have been started.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
}

// Run returns a command's output without its last newline. Its error includes git's stderr.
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
		err = failure(ctx, args[0], err, string(failed.Stderr))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// RunInto writes all of a command's output to a file that only the user can read.
func (r Repo) RunInto(ctx context.Context, file string, args ...string) error {
	cmd, err := r.Command(ctx, args...)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	var stderr strings.Builder
	cmd.Stdout, cmd.Stderr = out, &stderr
	if err = cmd.Run(); err != nil {
		err = failure(ctx, args[0], err, stderr.String())
	}
	return errors.Join(err, out.Close())
}

func failure(ctx context.Context, command string, err error, stderr string) error {
	return fmt.Errorf("git %s: %w: %s", command, cmp.Or(ctx.Err(), err), plaintext.Line(stderr, 300))
}

// Ignored returns the names that git's rules ignore, whether or not it tracks them. The
// names start at the top of the work tree, and have slashes.
func (r Repo) Ignored(ctx context.Context, names []string) (ignored []string, err error) {
	var input strings.Builder
	for _, name := range names {
		input.WriteString("./" + name + "\x00") // or a leading colon would be syntax
	}
	r.Env = append(slices.Clip(r.Env), "GIT_LITERAL_PATHSPECS=0") // check-ignore refuses it
	// With its index, git would compare each name with every tracked one.
	out, err := r.Feed(ctx, input.String(), "check-ignore", "--no-index", "-z", "--stdin")
	if SaysNo(err) {
		return nil, nil // it ignores none
	}
	for _, name := range Fields(out) {
		ignored = append(ignored, strings.TrimPrefix(name, "./"))
	}
	return ignored, err
}
