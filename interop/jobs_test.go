//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/jobs"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestJobServerConformance(t *testing.T) {
	server, err := jobs.Open(t.Context(), jobs.Options{Home: t.TempDir(), Jobs: conformanceJobs(), Workers: 32})
	must(t, err)
	web := httptest.NewServer(server.Handler())
	t.Cleanup(func() {
		web.Close()
		must(t, server.Close(t.Context())) // that context has ended, so parked jobs are not waited for
	})
	for _, scenario := range []string{
		"lifecycle", "capability-negotiation", "wire-fields", "request-state-removal", "mrtr-input",
		"request-headers", "dispatch-and-envelope", "status-notifications", "required-task-error", "mrtr-composition",
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			runNode(t, nil, "node_modules/@modelcontextprotocol/conformance/dist/index.js",
				"server", "--url", web.URL+"/mcp", "--scenario", "tasks-"+scenario)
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

type fixtureArguments struct {
	Name     string
	UserName string `json:"user_name"`
	Seconds  float64
}

// conformanceJobs returns the tools that the suite's scenarios ask for.
func conformanceJobs() []jobs.Job {
	type params = map[string]json.RawMessage
	text := json.RawMessage(`{"type":"string","default":""}`)
	fixture := func(j jobs.Job, run func(context.Context, fixtureArguments, tool.Call) (string, error)) jobs.Job {
		j.Func = func(ctx context.Context, raw json.RawMessage, call tool.Call) (tool.Result, error) {
			var arguments fixtureArguments
			if err := json.Unmarshal(raw, &arguments); err != nil {
				return tool.Result{}, err
			}
			said, err := run(ctx, arguments, call)
			return tool.Result{Content: session.Plain(said), IsError: j.Name == "failing_job"}, err
		}
		return j
	}
	greet := func(_ context.Context, a fixtureArguments, _ tool.Call) (string, error) {
		return "Hello, " + a.Name + a.UserName + "!", nil
	}
	sleep := func(ctx context.Context, a fixtureArguments, _ tool.Call) (string, error) {
		select {
		case <-time.After(time.Duration(a.Seconds * float64(time.Second))):
			return "Slept.", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	ask := func(questions int) func(context.Context, fixtureArguments, tool.Call) (string, error) {
		return func(ctx context.Context, _ fixtureArguments, call tool.Call) (string, error) {
			form := json.RawMessage(`{"type":"object","properties":{"confirm":{"type":"boolean"}}}`)
			errs := make([]error, questions)
			var asking sync.WaitGroup
			for i := range errs {
				asking.Go(func() { _, errs[i] = call.Ask(ctx, session.Question{Message: "Sure?", Schema: form}) })
			}
			asking.Wait()
			return "Answered.", errors.Join(errs...)
		}
	}
	seconds := json.RawMessage(`{"type":"number","default":1}`)
	return []jobs.Job{
		fixture(jobs.Job{Name: "greet", Params: params{"name": text}}, greet),
		fixture(jobs.Job{Name: "slow_compute", Async: true, Params: params{"seconds": seconds, "label": text}}, sleep),
		fixture(jobs.Job{Name: "failing_job", TaskOnly: true, Params: params{"seconds": seconds}}, sleep),
		fixture(jobs.Job{Name: "protocol_error_job", Async: true}, func(context.Context, fixtureArguments, tool.Call) (string, error) {
			return "", errors.New("broken on purpose")
		}),
		fixture(jobs.Job{Name: "confirm_delete", Async: true, Params: params{"filename": text}}, ask(1)),
		fixture(jobs.Job{Name: "multi_input", Async: true}, ask(2)),
		fixture(jobs.Job{Name: "test_tool_with_task", TaskOnly: true, Params: params{"user_name": json.RawMessage(`{"type":"string","ask":"Your name?"}`)}}, greet),
	}
}
