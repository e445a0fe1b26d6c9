//go:build interop

package interop

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

func TestServerOnPythonSDK(t *testing.T) {
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	here, err := filepath.Abs(".")
	must(t, err)
	must(t, world.WriteSettings(world.ModelSettings()+fmt.Sprintf("mcpServers: {peer: {command: [.venv/bin/python, python-server.py], cwd: %q}}\n", here)))
	editor, err := world.Launch(t.TempDir())
	must(t, err)
	must(t, editor.Initialize())
	session, err := editor.New(t.TempDir())
	must(t, err)
	must(t, testkit.Until("the server to connect", func() bool {
		_, err := editor.Prompt(session, "/mcp").Wait()
		return err != nil || strings.Contains(editor.Screen(session), " connected ")
	}))
	t.Log(editor.Screen(session))

	world.Model.Queue(testkit.Reply{Calls: []testkit.Call{
		{Name: "peer__coil", Arguments: `{"ropes": [{"metres": 9007199254740992}, {"metres": 1, "colour": null}]}`},
		{Name: "peer__list_resources", Arguments: "{}"},
		{Name: "peer__read_resource", Arguments: `{"uri": "knots://bowline"}`},
	}}, testkit.Reply{Text: "All done."})
	_, err = editor.Prompt(session, "/peer__inspect the red rope").Wait()
	must(t, err)
	for _, want := range []string{"Look for wear on the red rope", "9007199254740993", "knots://{name}", "How to tie a bowline"} {
		if heard := world.Model.Heard(); !strings.Contains(heard, want) {
			t.Errorf("the model never got %q:\n%s", want, heard)
		}
	}
}
