package dial

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/redact"
)

// dir is where a stdio server runs.
func (d *Dialer) dir() string { return filepath.Clean(paths.From(d.opts.Dir, d.opts.Entry.Dir)) }

// command returns a stdio server's program, ready to start.
func (d *Dialer) command() (*exec.Cmd, error) {
	if info, err := os.Stat(d.dir()); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its cwd %s is not a folder", d.dir())
	}
	env := map[string]string{}
	if d.opts.Entry.EnvFile != "" {
		var err error
		if env, err = godotenv.Read(paths.From(d.opts.Dir, d.opts.Entry.EnvFile)); err != nil {
			return nil, fmt.Errorf("its envFile %s is missing, or is not lines of NAME=value", d.opts.Entry.EnvFile) // err may quote a secret
		}
		redact.Values(env)
	}
	maps.Copy(env, d.opts.Entry.Env)

	name := d.opts.Entry.Command[0]
	program, err := loginpath.FindTrusted(name, d.dir(), env["PATH"])
	if err != nil {
		if len(d.opts.Entry.Command) == 1 && strings.ContainsAny(name, " \t") {
			err = fmt.Errorf("%w; no shell splits a command, so put the program in command and its arguments in args", err)
		}
		return nil, err
	}
	env["PATH"] = loginpath.TrustedPath(env["PATH"]) // even npx by its full path needs it, to find node
	cmd := exec.Command(program, d.opts.Entry.Command[1:]...)
	cmd.Dir, cmd.Env = d.dir(), childEnv(env)
	return cmd, nil
}

// checkMalware fails open: a server must still start when OSV is unreachable.
func (d *Dialer) checkMalware(ctx context.Context) error {
	packages := packagesOf(d.opts.Entry.Command)
	if !d.opts.Entry.MalwareCheck.Enabled || len(packages) == 0 {
		return nil
	}
	cmd, err := d.command()
	if err != nil {
		return nil // it cannot start, and the start says why
	}
	from := newInstallation(d.opts.Entry.Command, cmd.Path, cmd.Dir, cmd.Env)
	checker := osvChecker{URL: d.opts.Entry.MalwareCheck.URL, Cache: filepath.Join(d.opts.Dirs.State, "mcp", "osv")}
	for _, p := range packages {
		if !from.isPublic(p) {
			d.opts.Warn(fmt.Sprintf("MCP server %q starts without the malware check of %s, which may come from another registry than %s's own.", d.opts.Entry.Name, p.Name, p.Ecosystem))
			continue
		}
		ids, err := checker.Advisories(ctx, p)
		if len(ids) > 0 {
			return permanent{fmt.Errorf("OSV lists the %s package %s as malware (%s), so it was not run", p.Ecosystem, p.Name, strings.Join(ids, ", "))}
		}
		if err != nil && ctx.Err() == nil {
			d.opts.Warn(fmt.Sprintf("MCP server %q starts without the malware check of %s, since OSV is out of reach: %v", d.opts.Entry.Name, p.Name, err))
		}
	}
	return nil
}
