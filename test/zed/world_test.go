//go:build zed && linux

package zed

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

func says(text string) testkit.Reply { return testkit.Reply{Text: text} }

func calls(all ...testkit.Call) testkit.Reply { return testkit.Reply{Calls: all} }

// call takes each argument as a name and then a value.
func call(tool string, arguments ...any) testkit.Call {
	object := map[string]any{}
	for i := 0; i < len(arguments); i += 2 {
		object[fmt.Sprint(arguments[i])] = arguments[i+1]
	}
	text, _ := json.Marshal(object) // the tests pass only plain values
	return testkit.Call{Name: tool, Arguments: string(text)}
}

func shell(command string) testkit.Call { return call("shell", "command", command) }

// waitForGate is a line of a script that ends at [editor.openGate].
const waitForGate = "until [ -e gate ]; do sleep 0.1; done\n"

// projectWith returns the usual files and one more.
func projectWith(name, text string) map[string]string {
	files := maps.Clone(project)
	files[name] = text
	return files
}

// serveBuilds gives the model the tool that [build] calls.
func serveBuilds(t *testing.T, world *testkit.World) *testkit.Server {
	server, err := world.Serve(testkit.ServerOptions{Name: "ci", Dialect: testkit.Extension, HTTP: true, Pushes: true})
	must(t, err)
	must(t, world.WriteSettings(world.ModelSettings()+fmt.Sprintf(`tasks: {yieldAfter: 2s}
permissions: {allow: ["tool:ci__build"]}
mcpServers: {ci: {url: %q}}
`, server.URL())))
	return server
}

// newWorld also clears what an earlier run of the test left.
func newWorld(t *testing.T) *testkit.World {
	if *zedProgram == "" || *outputDir == "" {
		t.Fatal("-zed and -out are missing; run `make zed`")
	}
	must(t, os.RemoveAll(artifact(t, "")))
	must(t, os.MkdirAll(artifact(t, ""), 0o700))
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	return world
}

// artifact returns the path of a file that outlives the test.
func artifact(t *testing.T, name string) string { return filepath.Join(*outputDir, t.Name(), name) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
