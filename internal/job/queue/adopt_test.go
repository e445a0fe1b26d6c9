//go:build unix

package queue

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/internal/job/store/storetest"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

func TestTaskThatAKilledServerHadClaimedRunsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		job      string
		launched bool
	}{
		"a function": {job: "function"}, "a command": {job: "command"},
		"a command whose start was not stored": {job: "command", launched: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := storetest.Task("task")
			r.Tool, r.Command = c.job, c.job == "command"
			opts := witnessedJobs(t, r.Source)
			folder := claimAndDie(t, opts.State, r)
			if c.launched {
				p, err := opts.prepare(r)
				must(t, err)
				_, err = new(runner.Pool).Start(folder, opts.spec(p))
				must(t, err)
			}

			q, err := Open(t.Context(), opts)
			must(t, err)
			defer func() { must(t, q.Close(t.Context())) }()
			var last job.Task
			for last, err = range q.Watch(t.Context(), r.Principal, r.ID) {
				must(t, err)
			}
			if runs, _ := os.ReadFile(filepath.Join(opts.Dir, "runs")); last.State != session.Completed || string(runs) != "ran\n" {
				t.Errorf("the task is %+v, after the runs %q", last, runs)
			}
		})
	}
}

// witnessedJobs has a command and a function, which add a line to the file "runs".
func witnessedJobs(t *testing.T, source string) Options {
	opts := Options{JobServer: config.DefaultJobServer(), State: t.TempDir(), Dir: t.TempDir(), Source: source}
	opts.Jobs = config.Jobs{"function": {}, "command": {Command: []yamlfile.Verbatim{"sh", "-c", "echo ran >> runs"}}}
	opts.Funcs = map[string]Func{"function": func(context.Context, json.RawMessage, tool.Call) (tool.Result, error) {
		name := filepath.Join(opts.Dir, "runs")
		runs, _ := os.ReadFile(name) // missing at the first run
		return tool.Result{}, os.WriteFile(name, append(runs, "ran\n"...), 0o600)
	}}
	return opts
}

// claimAndDie leaves the store as a kill just after a claim does, and returns the runner's folder.
func claimAndDie(t *testing.T, state string, r store.Record) string {
	db, err := store.OpenSQLite(t.Context(), state)
	must(t, err)
	offer := store.Offer{Source: r.Source, Workers: 1}
	must(t, db.Join(t.Context(), offer))
	must(t, db.Add(t.Context(), r, store.Limits{Workers: 1}))
	if _, ok, err := db.Claim(t.Context(), offer); !ok {
		t.Fatalf("nothing was claimed: %v", err)
	}
	must(t, db.Close())
	return db.RunFolder(r.ID)
}
