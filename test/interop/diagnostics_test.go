//go:build interop

package interop

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

var (
	gopls = flag.String("gopls", "", "the gopls program, which `make interop` installs")
	ty    = flag.String("ty", ".venv/bin/ty", "the ty program")
)

// A sample is a project whose main file has an old error, and a gap for a name.
type sample struct {
	marker, markerText string
	main, mainText     string
	// library is written by a command, and defines the name "generated".
	library, libraryText string
	// place is where the gap is, which follows a character of two UTF-16 units.
	place string
}

func TestDiagnosticsOfGopls(t *testing.T) {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	must(t, err)
	goRoot, goCache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	breakAndMend(t, *gopls, sample{
		marker: "go.mod", markerText: "module example.test/m\n\ngo 1.22\n",
		main: "m.go", mainText: "package m\n\nvar A, B = \"😀\", %s\n\nvar C = ancient\n", place: "m.go:3:17",
		library: "lib.go", libraryText: "package m\n\nconst generated = 1\n",
	}, filepath.Join(goRoot, "bin"), "GOCACHE="+goCache, "GOPROXY=off", "GOTOOLCHAIN=local")
}

func TestDiagnosticsOfTy(t *testing.T) {
	breakAndMend(t, *ty, sample{
		marker: "pyproject.toml", markerText: "[project]\nname = \"m\"\nversion = \"1\"\n",
		main: "m.py", mainText: "from lib import *\n\na, b = \"😀\", %s\n\nc = ancient\n", place: "m.py:3:13",
		library: "lib.py", libraryText: "generated = 1\n",
	}, "")
}

// breakAndMend uses the ready entry for a program, which it puts on the PATH with moreBin.
func breakAndMend(t *testing.T, program string, s sample, moreBin string, env ...string) {
	program, err := filepath.Abs(program)
	must(t, err)
	dir := t.TempDir()
	put := func(path, text string) {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	put(filepath.Join(dir, s.marker), s.markerText)
	put(filepath.Join(dir, s.main), fmt.Sprintf(s.mainText, "1"))
	put(filepath.Join(dir, s.library), strings.ReplaceAll(s.libraryText, "generated", "placeholder"))

	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	for _, config := range []string{".config", "Library/Application Support"} {
		put(filepath.Join(world.Home, config, "go", "telemetry", "mode"), "off") // no variable turns it off
	}
	path := strings.Join([]string{filepath.Dir(program), moreBin, os.Getenv("PATH")}, string(filepath.ListSeparator))
	world.Env = append(append(world.Env, env...), "BELAY_READY_LANGUAGE_SERVERS=on", "PATH="+path)
	must(t, world.WriteSettings(world.ModelSettings()+"mode: edit\n"))
	editor, err := world.Launch(dir)
	must(t, err)
	must(t, editor.Initialize())
	session, err := editor.New(dir)
	must(t, err)

	turn := func(tool string, arguments map[string]string) (news string) {
		input, err := json.Marshal(arguments)
		must(t, err)
		const heading = "New errors"
		before := strings.Count(world.Model.Heard(), heading)
		world.Model.Queue(testkit.Reply{Calls: []testkit.Call{{Name: tool, Arguments: string(input)}}}, testkit.Reply{Text: "Done."})
		_, err = editor.Prompt(session, "go").Wait()
		must(t, err)
		return strings.Join(strings.Split(world.Model.Heard(), heading)[before+1:], "")
	}
	fill := func(name string) string {
		return turn("write", map[string]string{"path": s.main, "content": fmt.Sprintf(s.mainText, name)})
	}
	turn("read", map[string]string{"path": s.main})

	// A server that is still loading gives nothing, so the break is repeated.
	breaks := 0
	breakIt := func(beside string) {
		for range 60 {
			breaks++
			name := fmt.Sprint("missing", breaks)
			news := fill(name + beside)
			if news == "" {
				continue
			}
			t.Logf("break %d%s", breaks, news)
			if !strings.Contains(news, s.place) || !strings.Contains(news, name) || strings.Count(news, s.main+":") != 1 {
				t.Fatalf("want just %s at %s", name, s.place)
			}
			return
		}
		t.Fatalf("no error was ever reported:\n%s", editor.Screen(session))
	}
	breakIt("")
	if news := fill("2"); news != "" {
		t.Errorf("mending brought errors%s", news)
	}
	put(filepath.Join(dir, s.library), s.libraryText)
	breakIt(" + generated")
	if n := editor.User.Questions(); n != 1 {
		t.Errorf("the user was asked %d times", n)
	}
}
