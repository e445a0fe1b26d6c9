//go:build interop

package interop

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

func TestWebSocketClientLosesItsLink(t *testing.T) {
	pack := testkit.Call{Name: "shell", Arguments: `{"command": "echo ran >> runs; printf 'rope-%s rope-%s rope-%s' 1 2 3"}`}
	for _, version := range []string{"1", "2"} {
		t.Run("v"+version, func(t *testing.T) {
			world, err := testkit.NewWorld(t.TempDir())
			must(t, err)
			t.Cleanup(func() { must(t, world.Close()) })
			world.Env = append(world.Env, "BELAY_TOKEN=a-token-for-this-test")
			world.Model.Queue(testkit.Reply{Text: "packing", Calls: []testkit.Call{pack}}, testkit.Reply{Text: "packed"})
			script, err := filepath.Abs("ws-client.js")
			must(t, err)
			stderr := drive(t, world, nil, newReferee(t, version).check, "node", script, version, serve(t, world))
			if stderr != "" { // where the SDK reports a notification that it cannot parse
				t.Errorf("stderr: %s", stderr)
			}
			if heard := world.Model.Heard(); strings.Count(heard, "rope-1 rope-2 rope-3") != 1 {
				t.Errorf("the model must get the output once:\n%s", heard)
			}
		})
	}
}

// serve starts `belay serve` on a free port, and returns its URL.
func serve(t *testing.T, world *testkit.World) string {
	gateway, err := world.Start(t.TempDir(), "serve", "--listen", "127.0.0.1:0")
	must(t, err)
	url := regexp.MustCompile(`ws://\S+/acp`)
	if err := testkit.Until("belay to listen", func() bool { return url.MatchString(gateway.Stderr()) }); err != nil {
		t.Fatalf("%v\n%s", err, gateway.Stderr())
	}
	return url.FindString(gateway.Stderr())
}
