package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/permission"
)

// wanting says of each file whether it needs trust.
var wanting = map[string]bool{
	"# nothing\n":        false,
	`{"mcpServers": {}}`: false,
	"mode: plan\ntasks: {yieldAfter: 5}\npermissions: {deny: [shell:rm]}": false,

	"mode: auto":                                          true,
	"tasks: {timeout: 30}":                                true,
	"tasks: {ttl: 1s}":                                    true,
	"tasks: {timeout: 24h}":                               true,
	"Model: a/b":                                          true,
	"permissions: {allow: [shell:rm]}":                    true,
	"permissions: {deny: ['read:${HOME}']}":               true,
	"tasks: {timeout: '${BELAY_UNSET:-1h}'}":              true,
	"hooks: {turnEnd: [{command: [a]}]}":                  true,
	"worktree: {setup: npm ci}":                           true,
	"jobs: {a: {command: [a]}}":                           true,
	"languageServers: {go: {command: [a]}}":               true,
	"providers: {a: {baseUrl: 'http://127.0.0.1:1'}}":     true,
	"// c\n{\"servers\": {\"a\": {\"command\": \"a\",}}}": true,
}

func TestWhatNeedsTrust(t *testing.T) {
	for text, want := range wanting {
		if _, got, err := Defaults().Restricted(ProjectFile{"f", []byte(text)}); got != want || err != nil {
			t.Errorf("%q: got %t, %v", text, got, err)
		}
	}
}

func TestTheSetupCommandWaitsForTrustAndKeepsItsVariables(t *testing.T) {
	own := Defaults()
	own.Worktree.Setup = "own"
	f := ProjectFile{"f", []byte("worktree:\n  setup: echo $HOME ${BELAY_UNSET}")}
	if s, _, err := own.Restricted(f); s.Worktree.Setup != "own" || err != nil {
		t.Errorf("without trust it is %q, %v", s.Worktree.Setup, err)
	}
	if s, err := own.With(f); s.Worktree.Setup != "echo $HOME ${BELAY_UNSET}" || err != nil {
		t.Errorf("with trust it is %q, %v", s.Worktree.Setup, err)
	}
	if s, err := own.With(ProjectFile{"f", []byte("mode: plan")}); s.Worktree.Setup != "own" || err != nil {
		t.Errorf("under a file without it, it is %q, %v", s.Worktree.Setup, err)
	}
}

func TestATrustedFileThatIsRefusedStillDenies(t *testing.T) {
	dir, dirs := t.TempDir(), Dirs{State: t.TempDir()}
	f := ProjectFile{filepath.Join(dir, ".mcp.json"), []byte("mode: full\npermissions: {deny: [shell:rm]}")}
	if err := os.WriteFile(f.Path, f.Data, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := dirs.Trust(f); err != nil {
		t.Fatal(err)
	}
	s, untrusted, faults := new(Layers).Apply(Defaults(), dirs, []string{dir})
	if s.Mode != "" || len(s.Permissions.Deny) != 1 || untrusted != nil || len(faults) != 1 {
		t.Errorf("got %+v, %q, %v", s, untrusted, faults)
	}
}

func TestASlipVoidsNoDenyRule(t *testing.T) {
	const good, closed = "permissions:\n  deny: [shell:rm]\n", "closed"
	for text, want := range map[string]string{
		"mode: edit.\n" + good:                                    "[shell:rm]",
		"modle: a/b\nmode: plan\n" + good:                         "plan[shell:rm]",
		"mode: auto\ntasks: {timeout: soon}\n" + good:             "[shell:rm]",
		"tasks: {timeout: '${BELAY_UNSET}'}\n" + good:             "[shell:rm]",
		"hooks: [\n" + good + "model: a/b\n":                      "[shell:rm]",
		good + "tasks:\n\ttimeout: 1h\n":                          "[shell:rm]",
		"permissions: {deny: [git push, shell:rm, {read: a}, ~]}": "[shell:rm]",
		`{"mode": 1, "permissions": {"deny": ["shell:rm"]}}`:      "[shell:rm]",
		"hooks: [ # deny nothing\n":                               "[]",

		"permissions:\n  deny: [shell:rm\n":                   closed,
		"permissions:\n  deny: shell:rm\n":                    closed,
		"permissions:\n  denny: [shell:rm]\n":                 closed,
		"permisions:\n  deny: [shell:rm]\n":                   closed,
		"permissions:\ndeny: [shell:rm]\n":                    closed,
		good + "permissions: {allow: [shell:ls]}\n":           closed,
		`{"permissions": {"deny": ["shell:rm" "read:a"]}}`:    closed,
		"model: ${M}\npermissions:\n  denny: [shell:rm]\n":    closed,
		good + strings.Repeat("# more\n", maxProjectFile/7+1): closed,
	} {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, ".belay"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, ".belay", "config.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, untrusted, faults := new(Layers).Apply(Defaults(), Dirs{State: t.TempDir()}, []string{dir})
		got := fmt.Sprintf("%s%s", s.Mode, s.Permissions.Deny)
		if errors.Is(errors.Join(faults...), ErrDenyRulesUnread) {
			got = closed
		}
		if got != want || len(faults)+len(untrusted) != 1 {
			t.Errorf("%.80q: got %s and %v, want %s", text, got, faults, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	for text := range wanting {
		f.Add([]byte(text))
	}
	f.Add([]byte("\xff\xfem\x00:\x00"))
	f.Add([]byte("x-a: &a {timeout: 1 min}\ntasks: {<<: *a}"))
	placed := regexp.MustCompile(`^f:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Defaults().parse("f", "", data); err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		}
		got, _, _ := Defaults().Restricted(ProjectFile{"f", data})
		want := Defaults()
		want.Notices = got.Notices
		want.Tasks, want.Permissions.Deny, want.Digest, want.Mode = got.Tasks, got.Permissions.Deny, got.Digest, got.Mode
		if !reflect.DeepEqual(got, want) || !slices.Contains([]permission.Mode{"", permission.ModePlan, permission.ModeAsk}, got.Mode) {
			t.Errorf("an untrusted file brought about %+v", got)
		}
	})
}
