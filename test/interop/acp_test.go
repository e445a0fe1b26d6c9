//go:build interop

package interop

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
)

var build = []testkit.Call{{Name: "jobs__build", Arguments: "{}"}}

func TestOfficialClient(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		t.Run("v"+version, func(t *testing.T) {
			world, server := worldWithJobs(t)
			must(t, world.WriteSettings(world.ModelSettings()+"tasks: {yieldAfter: 10ms}\n"))
			world.Model.Queue(
				testkit.Reply{Calls: build}, testkit.Reply{Text: "waiting"}, testkit.Reply{Text: "steered"}, testkit.Reply{Text: "built"},
				testkit.Reply{Calls: build}, testkit.Reply{Text: "pondering", Hang: true}, testkit.Reply{Text: "rebuilt"},
			)
			script, err := filepath.Abs("acp-client.js")
			must(t, err)
			stderr := drive(t, world, server, newReferee(t, version).check, "node", script, version, world.Binary, server.URL())
			if stderr != "" { // where the SDK reports a notification that it cannot parse
				t.Errorf("stderr: %s", stderr)
			}
			for _, once := range []string{"use gold", "artifact-1", "artifact-2"} {
				if heard := world.Model.Heard(); strings.Count(heard, once) != 1 {
					t.Errorf("the model must get %q once:\n%s", once, heard)
				}
			}
		})
	}
}

func worldWithJobs(t *testing.T) (*testkit.World, *testkit.Server) {
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	server, err := world.Serve(testkit.ServerOptions{Name: "jobs", Dialect: testkit.Extension, HTTP: true, Poll: 20 * time.Millisecond})
	must(t, err)
	return world, server
}

// drive runs a client, and returns its stderr. A line "report" from the client
// has the next job report progress, and "finish" ends that job. Other lines go to each.
func drive(t *testing.T, world *testkit.World, server *testkit.Server, each func(line string), command ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = t.TempDir(), world.Env, &stderr, 10*time.Second
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	var job *testkit.Job
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		switch t.Log(lines.Text()); lines.Text() {
		case "report":
			job, err = server.NextJob()
			must(t, err)
			job.Report("linking")
		case "finish":
			job.Finish(fmt.Sprint("artifact-", len(server.Jobs())))
		default:
			each(lines.Text())
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, &stderr)
	}
	return stderr.String()
}

// A referee holds both sides to the schema that the SDK publishes.
type referee struct {
	t       *testing.T
	schemas map[string]*testkit.Schema // by sender
	asked   map[string]string          // methods, by who must answer and the id
}

func newReferee(t *testing.T, version string) referee {
	r := referee{t, map[string]*testkit.Schema{}, map[string]string{}}
	file := map[string]string{"1": "v1/schema.json", "2": "v2/schema.unstable.json"}[version]
	for _, sender := range []string{"agent", "client"} {
		var err error
		r.schemas[sender], err = testkit.ReadSchema("node_modules/@agentclientprotocol/sdk/schema/"+file, sender)
		must(t, err)
	}
	return r
}

func (r referee) check(line string) {
	sender, text, _ := strings.Cut(line, " ")
	var m struct {
		ID     json.RawMessage
		Method string
	}
	must(r.t, json.Unmarshal([]byte(text), &m))
	if m.Method != "" {
		r.asked[map[string]string{"agent": "client", "client": "agent"}[sender]+string(m.ID)] = m.Method
	}
	if err := r.schemas[sender].Check([]byte(text), r.asked[sender+string(m.ID)]); err != nil {
		r.t.Errorf("%s: %v", line, err)
	}
}
