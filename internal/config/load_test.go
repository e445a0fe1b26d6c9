package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/redact"
)

func load(t *testing.T, text string) (Settings, error) {
	t.Helper()
	dirs := Dirs{Config: t.TempDir()}
	if err := os.WriteFile(dirs.File(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dirs)
}

func TestDefaultsHoldWithoutSettings(t *testing.T) {
	dirs, defaults := Dirs{Config: t.TempDir()}, Defaults()
	defaults.Secrets, defaults.CatalogueDir = dirs.Secrets(), dirs.catalogue()
	if s, err := Load(dirs); err != nil || !reflect.DeepEqual(s, defaults) {
		t.Errorf("no file: %+v, %v", s, err)
	}
	want := Defaults().Tasks
	want.Timeout = 0
	for text, want := range map[string]Tasks{"# nothing\n": Defaults().Tasks, "tasks: {timeout: 0}": want} {
		if s, err := load(t, text); err != nil || s.Tasks != want {
			t.Errorf("%q: %+v, %v", text, s, err)
		}
	}
}

func TestBothShapesOfServer(t *testing.T) {
	home, _ := os.UserHomeDir()
	s, err := load(t, `mcpServers:
  a: {command: ~/build, args: [-j, 4, "$${X}"], env: {CI: 1}, tasksMode: " Never "}
  b: {type: local, command: [~/build, -j, "${BELAY_UNSET:-4}", "$${X}"], environment: {CI: "1"}, tasksMode: never}`)
	for _, name := range []string{"a", "b"} {
		want := Server{Name: name, Command: []string{home + "/build", "-j", "4", "${X}"}, Env: map[string]string{"CI": "1"}, TasksMode: TasksNever}
		if got := s.MCPServers[name]; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestUnsetVariableDisablesOneEntry(t *testing.T) {
	t.Setenv("BELAY_SET", "a-secret-value\n")
	s, err := load(t, `providers:
  bad: {apiKey: "${BELAY_UNSET}"}
  good: {apiKey: "${BELAY_SET}"}
mcpServers:
  bad: {url: "${BELAY_UNSET}"}`)
	if good := s.Providers["good"]; err != nil || good.Err != nil || redact.String(good.APIKey) != "[redacted]" {
		t.Fatalf("got %+v, %v", good, err)
	}
	for _, err := range []error{s.Providers["bad"].Err, s.MCPServers["bad"].Err} {
		if err == nil || !strings.Contains(err.Error(), "BELAY_UNSET is not set") {
			t.Errorf("got %v", err)
		}
	}
}

func TestInvalidSettings(t *testing.T) {
	for text, want := range map[string]string{
		"mcpServers:\n a:\n  tasksMode: alway":      `config.yaml:3: mcpServers.a.tasksMode: unknown mode "alway"`,
		"mcpServers:\n a:":                          "config.yaml:2: mcpServers.a: a server needs a command or a url",
		"mcpServers: {a: {type: http, command: x}}": "needs a url",
		"providers: {a: {type: claude}}":            `unknown type "claude"`,
		"providers: {a: {baseUrl: 'localhost:1'}}":  "starts with http://",
		"tasks: {pollInterval: 0}":                  "more than 0",
		"model: ${BELAY_UNSET}":                     "BELAY_UNSET is not set",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestDefaultDirs(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, "c"))
	t.Setenv("XDG_STATE_HOME", filepath.Join(dir, "s"))
	here, _ := filepath.Abs("here")
	for home, want := range map[string]Dirs{"": {filepath.Join(dir, "c", "belay"), filepath.Join(dir, "s", "belay")}, "here": {here, here}} {
		t.Setenv("BELAY_HOME", home)
		if got, err := DefaultDirs(); err != nil || got != want {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestTiersOfAPrice(t *testing.T) {
	tiersOf := func(text string) ([]PriceTier, error) {
		s, err := load(t, "providers: {work: {models: {m: {price: {input: 1, output: 2"+text+"}}}}}")
		if err != nil {
			return nil, err
		}
		return s.Providers["work"].Models["m"].Price.Tiers, nil
	}
	for text, want := range map[string][]PriceTier{
		"":            nil,
		", tiers: []": {},
		", tiers: [{above: 9, input: 5, output: 6}, {above: 7, input: 3, output: 4}]": {{Above: 7, Input: 3, Output: 4}, {Above: 9, Input: 5, Output: 6}},
	} {
		if got, err := tiersOf(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
	if _, err := tiersOf(", tiers: [{input: 3, output: 4}]"); err == nil || !strings.Contains(err.Error(), "needs above") {
		t.Errorf("a tier without a size: %v", err)
	}
}
