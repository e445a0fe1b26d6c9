package mcp

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"github.com/belay/belay/internal/mcp/osv"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/process/loginpath"
	"github.com/belay/belay/internal/redact"
)

// dir is where a stdio server runs.
func (s *server) dir() string { return filepath.Clean(paths.From(s.set.host.Dir, s.entry.Dir)) }

// command returns a stdio server's program, ready to start.
func (s *server) command() (*exec.Cmd, error) {
	if info, err := os.Stat(s.dir()); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its cwd %s is not a folder", s.dir())
	}
	env := map[string]string{}
	if s.entry.EnvFile != "" {
		var err error
		if env, err = godotenv.Read(paths.From(s.set.host.Dir, s.entry.EnvFile)); err != nil {
			return nil, fmt.Errorf("its envFile %s is missing, or is not lines of NAME=value", s.entry.EnvFile) // err may quote a secret
		}
		redact.Values(env)
	}
	maps.Copy(env, s.entry.Env)

	name := s.entry.Command[0]
	program, err := loginpath.Find(name, s.dir(), env["PATH"])
	if err != nil {
		if len(s.entry.Command) == 1 && strings.ContainsAny(name, " \t") {
			err = fmt.Errorf("%w; no shell splits a command, so put the program in command and its arguments in args", err)
		}
		return nil, err
	}
	if env["PATH"] == "" {
		env["PATH"] = loginpath.Get() // even npx by its full path needs it, to find node
	}
	cmd := exec.Command(program, s.entry.Command[1:]...)
	cmd.Dir, cmd.Env = s.dir(), childEnv(env)
	return cmd, nil
}

// checkMalware fails open: a server must not depend on OSV's being in reach.
func (s *server) checkMalware(ctx context.Context) error {
	if !s.entry.MalwareCheck.Enabled {
		return nil
	}
	checker := osv.Checker{URL: s.entry.MalwareCheck.URL, Cache: filepath.Join(s.set.host.Dirs.State, "mcp", "osv")}
	for _, p := range osv.Packages(s.entry.Command) {
		ids, err := checker.Advisories(ctx, p)
		if len(ids) > 0 {
			return hopeless{fmt.Errorf("OSV lists the %s package %s as malware (%s), so it was not run", p.Ecosystem, p.Name, strings.Join(ids, ", "))}
		}
		if err != nil && ctx.Err() == nil {
			s.set.warnOnce(fmt.Sprintf("MCP server %q starts without the malware check of %s, since OSV is out of reach: %v", s.entry.Name, p.Name, err))
		}
	}
	return nil
}
