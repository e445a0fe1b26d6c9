//go:build interop

package interop

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/internal/testkit/conformance"
	"github.com/belay/belay/jobs"
)

func TestJobServerConformance(t *testing.T) {
	server, err := jobs.Open(t.Context(), jobs.Options{Home: t.TempDir(), Jobs: conformance.Jobs(), Workers: 32})
	must(t, err)
	web := httptest.NewServer(server.Handler())
	t.Cleanup(func() {
		web.Close()
		must(t, server.Close(t.Context())) // that context has ended, so parked jobs are not waited for
	})
	for _, scenario := range conformance.Scenarios {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			runNode(t, nil, "node_modules/@modelcontextprotocol/conformance/dist/index.js",
				"server", "--url", web.URL+"/mcp", "--scenario", scenario)
		})
	}
}

func TestTypeScriptClientDrivesJobServer(t *testing.T) {
	world, err := testkit.NewWorld(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, world.Close()) })
	file := filepath.Join(t.TempDir(), "jobs.yaml")
	must(t, os.WriteFile(file, []byte(`jobs:
  say: {command: [echo, "{{word}}"], params: {word: {type: string}}, async: true, pollInterval: 100ms}
  nap: {command: [sleep, "60"], async: true}
`), 0o600))
	runNode(t, world.Env, "jobs-client.js", world.Binary, "jobs", "serve", "--config", file)
}

func runNode(t *testing.T, env []string, args ...string) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "node", args...)
	cmd.Env, cmd.WaitDelay = env, 10*time.Second
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	must(t, err)
}
