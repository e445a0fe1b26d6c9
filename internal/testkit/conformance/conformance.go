// Package conformance holds what a job server needs to face the official MCP conformance suite.
package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/belay/belay/jobs"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// Scenarios are those of the suite that are about a server's tasks.
var Scenarios = []string{
	"tasks-lifecycle", "tasks-capability-negotiation", "tasks-wire-fields", "tasks-request-state-removal", "tasks-mrtr-input",
	"tasks-request-headers", "tasks-dispatch-and-envelope", "tasks-status-notifications", "tasks-required-task-error", "tasks-mrtr-composition",
}

type fixtureArguments struct {
	Name     string
	UserName string `json:"user_name"`
	Seconds  float64
}

// Jobs returns the tools that the suite's scenarios ask for.
func Jobs() []jobs.Job {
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
