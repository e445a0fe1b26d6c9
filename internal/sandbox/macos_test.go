//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
)

// onMac returns a builder for a command under sandbox-exec, whose user has these folders.
func onMac(t *testing.T, command string, folders ...string) (b *builder, home string) {
	home = paths.Resolve(t.TempDir())
	t.Setenv("HOME", home)
	for _, r := range relocations {
		t.Setenv(r.variable, "")
	}
	for _, folder := range folders {
		if err := os.MkdirAll(filepath.Join(home, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	b = &builder{system: paths.MacOS, support: confine.Support{Files: true, Masks: true}, session: New(Options{Key: t.TempDir(), State: t.TempDir()}), tops: []string{home + "/app"}}
	b.Policy.Roots, b.Script, b.result.Network = b.tops, permission.ParseScript(command), confine.Loopback
	return b, home
}

func TestMacCachesAreInTheLibrary(t *testing.T) {
	wanted := []string{"Library/Caches/ms-playwright", "Library/Caches/pypoetry", "Library/pnpm", ".cache/uv"}
	b, home := onMac(t, "make", append([]string{"Library/Caches/com.apple.Safari", "Library/Application Support/go/env"}, wanted...)...)
	b.planCaches()
	var shown []string
	for _, path := range b.result.Shown {
		if paths.Within(home, path) {
			shown = append(shown, paths.Short(home, path))
		}
	}
	if slices.Sort(wanted); !slices.Equal(slices.Sorted(slices.Values(shown)), wanted) {
		t.Errorf("it shows %q", shown)
	}
	for _, name := range []string{"GOCACHE", "GOLANGCI_LINT_CACHE"} {
		if !slices.ContainsFunc(b.result.variables, func(v string) bool { return strings.HasPrefix(v, name+"="+b.result.store) }) {
			t.Errorf("%s is not moved: %q", name, b.result.variables)
		}
	}
	if got := inHomeOn(paths.MacOS, ".config/go/env"); got != home+"/Library/Application Support/go/env" {
		t.Errorf("Go's settings are in %s", got)
	}
}

func TestJavaAndPSOnAMac(t *testing.T) {
	t.Setenv("JAVA_TOOL_OPTIONS", "-Xmx1g")
	for command, asks := range map[string]bool{"mvn test": false, "ps aux | grep node": true} {
		b, _ := onMac(t, command)
		b.adaptToSeatbelt()
		if b.result.RunsPS != asks || (len(b.result.Needs) > 0) != asks || !slices.Contains(b.result.variables, "JAVA_TOOL_OPTIONS=-Djava.net.preferIPv4Stack=true -Xmx1g") {
			t.Errorf("%s: %+v", command, b.result)
		}
	}
}

func TestTheModelIsToldThatAMacSharesItsLoopback(t *testing.T) {
	if told := describeNetwork(confine.Support{Files: true, Masks: true}, config.Sandbox{}); !strings.Contains(told, "not even to its own servers") {
		t.Errorf("it is told: %s", told)
	}
}

func TestMktempOnAMacKeepsToTmpdir(t *testing.T) {
	b, temp := onMac(t, "")
	if err := b.replaceMktemp(); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{"": "tmp.", "-d": "tmp.", "-dt 'my app'": "my app.", `"$TMPDIR/own.XXXXXX"`: "own."} {
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", "mktemp "+args)
		cmd.Env = b.result.environment([]string{"PATH=/usr/bin:/bin", "TMPDIR=" + temp})
		out, err := cmd.Output()
		made := strings.TrimSpace(string(out))
		if err != nil || !strings.HasPrefix(made, temp+"/"+want) || !paths.Exists(made) || paths.IsGone(made) == strings.HasPrefix(args, "-d") {
			t.Errorf("mktemp %s made %q: %v", args, made, err)
		}
	}
}
