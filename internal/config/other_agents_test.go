package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// applyFile returns the settings of a project with one file.
func applyFile(t *testing.T, name, text string, trusted bool) (_ Settings, untrusted []ProjectFile, fault error) {
	t.Helper()
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", home)
	t.Setenv("CODEX_HOME", home)
	dirs, f := Dirs{Config: home, State: home}, ProjectFile{filepath.Join(dir, filepath.FromSlash(name)), []byte(text)}
	err := errors.Join(os.MkdirAll(filepath.Dir(f.Path), 0o700), os.WriteFile(f.Path, f.Data, 0o600))
	if trusted {
		err = errors.Join(err, dirs.Trust(f))
	}
	if err != nil {
		t.Fatal(err)
	}
	s, untrusted, faults := new(Layers).Apply(Defaults(), dirs, []string{dir})
	return s, untrusted, errors.Join(faults...)
}

func TestCodexServers(t *testing.T) {
	t.Setenv("DOCS_TOKEN", "a-token-for-docs")
	const text = "\ufeff" + `model = "x"
[mcp_servers.local]
command = "npx"
args = ["-y", "${kept}"]
env = { A = "1" }
startup_timeout_sec = 2.5
enabled_tools = ["one"]
required = true

[mcp_servers.docs]
url = "http://127.0.0.1:1/mcp"
bearer_token_env_var = "DOCS_TOKEN"
http_headers = { X-Team = "a" }

[mcp_servers.locked]
url = "http://127.0.0.1:1/mcp"
bearer_token_env_var = "BELAY_UNSET"
`
	if s, untrusted, err := applyFile(t, ".codex/config.toml", text, false); err != nil || len(untrusted) != 1 || len(s.MCPServers) != 0 {
		t.Fatalf("untrusted: %v, %d files, %v", s.MCPServers, len(untrusted), err)
	}
	s, _, err := applyFile(t, ".codex/config.toml", strings.ReplaceAll(text, "\n", "\r\n"), true)
	local, docs := s.MCPServers["local"], s.MCPServers["docs"]
	if err != nil || !slices.Equal(local.Command, []string{"npx", "-y", "${kept}"}) || local.Env["A"] != "1" || local.Dir == "" ||
		local.ConnectTimeout != 2500*time.Millisecond || !slices.Equal(local.AllowedTools, []string{"one"}) {
		t.Errorf("local: %+v, %v", local, err)
	}
	if docs.Headers["Authorization"] != "Bearer a-token-for-docs" || docs.Headers["X-Team"] != "a" {
		t.Errorf("docs: %+v", docs)
	}
	if err := s.MCPServers["locked"].Err; err == nil || !strings.Contains(err.Error(), "BELAY_UNSET is not set") {
		t.Errorf("locked: %v", err)
	}
	if len(s.Unused) != 1 || !strings.HasSuffix(s.Unused[0], "model, mcp_servers.local.required.") {
		t.Errorf("unused: %q", s.Unused)
	}
	if _, _, err := applyFile(t, ".codex/config.toml", "\n[mcp_servers.a\n", false); err == nil || !strings.Contains(err.Error(), "config.toml:2:") {
		t.Errorf("a broken file: %v", err)
	}
}

func TestClaudeDenyRulesAreNotLostToASlip(t *testing.T) {
	const rule = `"Bash(rm:*)"`
	for text, holds := range map[string]bool{
		`{"permissions": {"deny": [` + rule + `,], "allow": 3}, /* a comment */ "hooks": []}`: true,
		`{"permissions": {"deny": [{}, ` + rule + `]}}`:                                       true,
		`{"permissions": {"deny": [` + rule + `]}`:                                            false,
		`{"permissions": {"deny": ` + rule + `}}`:                                             false,
		`{"deny": [` + rule + `]}`:                                                            false,
		`{"permisions": {"deny": [` + rule + `]}}`:                                            false,
		`{"permissions": {"deny": [` + rule + `], "deny": ["Read(a)"]}}`:                      false,
		`{"permissions": {"deny": [` + rule + `]}, "permissions": {"allow": []}}`:             false,
	} {
		s, _, err := applyFile(t, ".claude/settings.json", text, false)
		if holds && (err != nil || len(s.Permissions.Deny) == 0) || !holds && !errors.Is(err, ErrDenyRulesUnread) {
			t.Errorf("%s: %v, %v", text, s.Permissions.Deny, err)
		}
	}
	if _, _, err := applyFile(t, ".claude/settings.json", `{"permissions": {"deny": []}`, false); err == nil || errors.Is(err, ErrDenyRulesUnread) {
		t.Errorf("a broken file without deny rules: %v", err)
	}
}

func TestTheStrictestDefaultModeHolds(t *testing.T) {
	s := Defaults()
	for _, mode := range []string{"default", "plan", "acceptEdits"} {
		f := ProjectFile{"settings.json", []byte(`{"permissions": {"defaultMode": "` + mode + `"}}`)}
		s, _, _ = s.withClaude(f, claudeTrust{all: true})
	}
	if s.Mode != "plan" {
		t.Errorf("the mode is %q", s.Mode)
	}
}
