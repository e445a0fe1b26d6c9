package queue

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

var keepStore = flag.String("keepstore", "", "add a jobs.db that this version writes to testdata/stores, under this name")

const stores = "../../../testdata/stores"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A kept jobs.db is as a server that died left it. It is never changed.
func TestKeptStoresOpen(t *testing.T) {
	if *keepStore != "" {
		writeStore(t, filepath.Join(stores, *keepStore))
	}
	kept, _ := filepath.Glob(filepath.Join(stores, "*", "jobs.db"))
	if len(kept) == 0 {
		t.Fatal("there is no kept store")
	}
	for _, path := range kept {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { openStore(t, path) })
	}
}

func copyStore(t *testing.T, path, dir string) {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "jobs.db"), data, 0o600))
}

func openStore(t *testing.T, path string) {
	opts := Options{JobServer: config.DefaultJobServer(), State: t.TempDir(), Source: "kept", Funcs: map[string]Func{
		"echo": func(_ context.Context, arguments json.RawMessage, _ tool.Call) (tool.Result, error) {
			return tool.Result{Content: session.Plain(string(arguments))}, nil
		},
	}}
	var echo config.Job
	must(t, json.Unmarshal([]byte(`{"n":"integer"}`), &echo.Params))
	opts.Jobs = config.Jobs{"echo": echo}
	copyStore(t, path, opts.State)
	if filepath.Base(filepath.Dir(path)) != "format-1" {
		checkMachine(t, opts.State)
	}
	q, err := Open(t.Context(), opts)
	must(t, err)
	defer func() { must(t, q.Close(t.Context())) }()
	for id, want := range map[string]struct {
		state session.TaskState
		text  string
	}{
		"completed": {session.Completed, "naïve"}, "cancelled": {session.Cancelled, ""},
		"running": {session.Failed, ""}, "queued": {session.Completed, "12345678901234567890"},
	} {
		var got job.Task
		for got, err = range q.Watch(t.Context(), "ada", id) {
			if must(t, err); got.State.Ended() {
				break
			}
		}
		if got.State != want.state || want.text != "" && !strings.Contains(session.TextOf(got.Result.Content), want.text) {
			t.Errorf("%s: got %+v, want %+v", id, got, want)
		}
		if id == "completed" && (!got.Result.IsError || *got.Result.ExitCode != 3) {
			t.Errorf("got %+v, want exit code 3", got.Result)
		}
		if _, err := q.Get(t.Context(), "", id); err == nil {
			t.Errorf("%s has lost its principal", id)
		}
	}
}

// checkMachine is for the fields that the first format lacks.
func checkMachine(t *testing.T, state string) {
	db, err := store.OpenSQLite(t.Context(), state)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	r, err := db.Get(t.Context(), "completed")
	if must(t, err); r.Machine != "builder" || r.Started.IsZero() || !slices.Equal(r.RunsOn, []string{"gpu"}) {
		t.Errorf("got %+v, want its machine, start and labels", r)
	}
}

func writeStore(t *testing.T, dir string) {
	const century = 100 * 365 * 24 * time.Hour
	ctx, state, limit := t.Context(), t.TempDir(), store.Limits{Workers: 1, Queue: 4}
	db, err := store.OpenSQLite(ctx, state)
	must(t, err)
	for _, id := range []string{"completed", "cancelled", "running", "queued"} {
		r := store.Record{Source: "kept", Tool: "echo", Principal: "ada", Arguments: json.RawMessage(`{"n":12345678901234567890}`)}
		r.Task = job.Task{ID: id, Progress: session.Progress{State: session.Working}, Created: time.Now(), Updated: time.Now(), TTL: century}
		must(t, db.Add(ctx, r, limit))
	}
	_, err = db.Update(ctx, "completed", func(r *store.Record) {
		r.Machine, r.Started, r.RunsOn = "builder", time.Now(), []string{"gpu"}
		r.End(session.Completed, "exit code 3", &job.Result{Content: session.Plain("naïve"), IsError: true, ExitCode: new(3)})
	})
	must(t, err)
	_, err = db.Update(ctx, "cancelled", func(r *store.Record) { r.End(session.Cancelled, "cancelled", nil) })
	must(t, err)
	_, _, err = db.Claim(ctx, store.Offer{Source: "kept", Workers: 1})
	must(t, err)
	_, err = db.Update(ctx, "running", func(r *store.Record) { r.Machine, r.Launching = "builder", false })
	must(t, err)
	must(t, db.Close())
	copyStore(t, filepath.Join(state, "jobs.db"), dir)
}
