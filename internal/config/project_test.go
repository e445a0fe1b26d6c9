package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/belay/belay/internal/permission"
)

// wanting says of each file whether it needs trust.
var wanting = map[string]bool{
	"# nothing\n":        false,
	`{"mcpServers": {}}`: false,
	"mode: plan\ntasks: {timeout: 30}\npermissions: {deny: [shell:rm]}": false,

	"mode: auto":                                          true,
	"Model: a/b":                                          true,
	"permissions: {allow: [shell:rm]}":                    true,
	"permissions: {deny: ['read:${HOME}']}":               true,
	"tasks: {timeout: '${BELAY_UNSET:-1h}'}":              true,
	"hooks: {turnEnd: [{command: [a]}]}":                  true,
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
		want.Tasks, want.Permissions.Deny, want.Digest, want.Mode = got.Tasks, got.Permissions.Deny, got.Digest, got.Mode
		if !reflect.DeepEqual(got, want) || !slices.Contains([]permission.Mode{"", permission.ModePlan, permission.ModeAsk}, got.Mode) {
			t.Errorf("an untrusted file brought about %+v", got)
		}
	})
}
