package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// applyTrusted puts trusted files on top of the user's server "mine".
func applyTrusted(t *testing.T, files map[string]string) (s Settings, dir string) {
	t.Helper()
	dir, dirs := t.TempDir(), Dirs{State: t.TempDir()}
	for name, text := range files {
		f := ProjectFile{filepath.Join(dir, name), []byte(text)}
		if _, wantsTrust, err := Defaults().Restricted(f); !wantsTrust || err != nil {
			t.Fatalf("%s needs no trust: %v", text, err)
		}
		if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(f.Path, f.Data, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := dirs.Trust(f); err != nil {
			t.Fatal(err)
		}
	}
	s = Defaults()
	s.MCPServers = map[string]Server{"mine": {Command: []string{"own"}}}
	s, _, faults := new(Layers).Apply(s, dirs, []string{dir})
	if faults != nil {
		t.Fatal(faults)
	}
	return s, dir
}

func TestAFaultCostsOneEntryAtMost(t *testing.T) {
	const entries = `{
		"bad": {"command": "x", "url": "http://127.0.0.1:1"},
		"note": "text",
		"good": {"command": "old"},
		"good": {"command": "y", "icon": 1, "disabledTools": ["a"], "tools": {"include": ["a", "b"]}},
	}`
	for _, name := range []string{".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"} {
		for _, text := range []string{entries, `{"mcpServers": ` + entries + `}`, `{"version": 1, "inputs": [], "servers": ` + entries + `}`} {
			s, dir := applyTrusted(t, map[string]string{name: text})
			good := s.MCPServers["good"]
			if good.Err != nil || good.Dir != dir || !slices.Equal(slices.Concat(good.Command, good.AllowedTools, good.ExcludedTools), []string{"y", "a", "b", "a"}) {
				t.Errorf("%s: %s: got %+v", name, text, good)
			}
			if s.MCPServers["bad"].Err == nil || s.MCPServers["note"].Err == nil || !strings.Contains(strings.Join(s.Notices, ""), `"icon"`) {
				t.Errorf("%s: %s: got %+v, %q", name, text, s.MCPServers, s.Notices)
			}
		}
	}
}

func TestAnotherEditorsFileOnlyAddsServers(t *testing.T) {
	s, dir := applyTrusted(t, map[string]string{
		".mcp.json":        `{"both": {"command": "own"}}`,
		".vscode/mcp.json": `{"mode": "auto", "servers": {"mine": {"command": "x"}, "both": {"command": "x"}, "new": {"command": "${workspaceFolder}"}}}`,
	})
	for name, want := range map[string]string{"mine": "own", "both": "own", "new": dir} {
		if got := s.MCPServers[name].Command; !slices.Equal(got, []string{want}) {
			t.Errorf("%s runs %q", name, got)
		}
	}
	if s.Mode != "" {
		t.Errorf("the mode is %s", s.Mode)
	}
}
