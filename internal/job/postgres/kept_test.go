//go:build cluster && unix

package postgres

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/job/postgres/pgtest"
	"github.com/belay/belay/internal/job/store"
	"github.com/belay/belay/session"
)

var keepStore = flag.String("keepstore", "", "add a postgres.sql that this version writes to testdata/stores, under this name")

const (
	stores = "../../../testdata/stores"
	// A dump has River's rows and not its tables, which River makes as they were at that version.
	dumpHead      = "-- Load this after River's migration %d.\n"
	keptArguments = `{"n":12345678901234567890}`
)

var keptOffer = store.Offer{Source: "kept", Workers: 1, RunsOn: [][]string{{"gpu"}}}

// A kept postgres.sql is a service whose one machine has stopped. It is never changed.
func TestKeptStoresOpen(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	if *keepStore != "" {
		address := server.Database(t)
		writeTasks(t, address)
		dump(t, address, filepath.Join(stores, *keepStore))
	}
	kept, _ := filepath.Glob(filepath.Join(stores, "*", "postgres.sql"))
	if len(kept) == 0 {
		t.Fatal("there is no kept store")
	}
	for _, path := range kept {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			address := server.Database(t)
			restore(t, path, address)
			checkTasks(t, address)
		})
	}
}

func restore(t *testing.T, path, address string) {
	statements, err := os.ReadFile(path)
	must(t, err)
	var version int
	_, err = fmt.Sscanf(string(statements), dumpHead, &version)
	must(t, err)
	pgtest.Exec(t, address, "CREATE SCHEMA belay")
	pool, err := connect(t.Context(), address)
	must(t, err)
	defer pool.Close()
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: schema, Logger: riverLogger()})
	must(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: version})
	must(t, err)
	pgtest.Exec(t, address, string(statements))
}

// A keptServer is a new machine of the kept service.
type keptServer struct {
	*Store
	claimable chan struct{}
}

func openKept(t *testing.T, address string) keptServer {
	claimable := make(chan struct{}, 1)
	hooks := store.Hooks{Changed: func(string) {}, Lost: func(store.Record) {}, Claimable: func() {
		select {
		case claimable <- struct{}{}:
		default:
		}
	}}
	s, err := Open(t.Context(), Options{Address: address, State: t.TempDir(), Lease: time.Hour, Hooks: hooks})
	must(t, err)
	return keptServer{s, claimable}
}

func (s keptServer) add(t *testing.T, id string) {
	const century = 100 * 365 * 24 * time.Hour
	r := store.Record{Source: "kept", Tool: "echo", Principal: "ada", Arguments: json.RawMessage(keptArguments), RunsOn: keptOffer.RunsOn[0]}
	r.Task = job.Task{ID: id, Progress: session.Progress{State: session.Working}, Created: time.Now(), Updated: time.Now(), TTL: century}
	must(t, s.Add(t.Context(), r, store.Limits{Queue: 4}))
}

// takeOne joins the service, and waits for a task.
func (s keptServer) takeOne(t *testing.T) store.Record {
	must(t, s.Join(t.Context(), keptOffer))
	for {
		r, ok, err := s.Claim(t.Context(), keptOffer)
		if must(t, err); ok {
			return r
		}
		select {
		case <-s.claimable:
		case <-time.After(time.Minute):
			t.Fatal("no task was delivered")
		}
	}
}

func checkTasks(t *testing.T, address string) {
	ctx, s := t.Context(), openKept(t, address)
	defer func() { must(t, s.Close()) }()
	s.add(t, "new") // its numbers must follow the kept ones
	page, _, err := s.List(ctx, store.Filter{Source: "kept", Principal: "ada"}, "")
	must(t, err)
	var got []string
	for _, r := range page {
		got = append(got, fmt.Sprintf("%s is %s on %q", r.ID, r.State, r.Machine))
	}
	if want := []string{
		`new is working on ""`, `queued is working on ""`, `cancelled is cancelled on ""`,
		`completed is completed on "builder"`, `running is working on "builder"`,
	}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if result := page[3].Result; session.TextOf(result.Content) != "naïve\x00" || !result.IsError || *result.ExitCode != 3 {
		t.Errorf("got the result %+v", result)
	}
	log, err := s.OpenLog(ctx, "completed")
	must(t, err)
	defer log.Close()
	if text, err := io.ReadAll(log); string(text) != "caf\xe9\n" || err != nil {
		t.Errorf("got the log %q, %v", text, err)
	}
	for id, want := range map[string]bool{"queued": true, "cancelled": false, "completed": false} {
		if r, err := s.Get(ctx, id); r.Queued != want || err != nil {
			t.Errorf("%s: Queued is %t, %v", id, r.Queued, err)
		}
	}
	if depth, err := s.Depth(ctx, "kept"); depth != (store.Depth{Queued: 2, Running: 1}) || err != nil {
		t.Errorf("got the depth %+v, %v", depth, err)
	}
	if r := s.takeOne(t); r.ID != "queued" || string(r.Arguments) != keptArguments || !slices.Equal(r.RunsOn, keptOffer.RunsOn[0]) {
		t.Errorf("got %+v, want the task that was queued", r)
	}
}

func writeTasks(t *testing.T, address string) {
	s := openKept(t, address)
	s.add(t, "running")
	s.takeOne(t)
	must(t, s.Close())

	s = openKept(t, address) // this one does not join, so the rest stay in the queue
	for _, id := range []string{"completed", "cancelled", "queued"} {
		s.add(t, id)
	}
	for id, change := range map[string]func(*store.Record){
		"running":   func(r *store.Record) { r.Machine, r.Launching = "builder", false },
		"cancelled": func(r *store.Record) { r.End(session.Cancelled, "cancelled", nil) },
		"completed": func(r *store.Record) {
			r.Machine, r.Started, r.Command = "builder", time.Now(), true
			r.End(session.Completed, "exit code 3", &job.Result{Content: session.Plain("naïve\x00"), IsError: true, ExitCode: new(3)})
		},
	} {
		_, err := s.Update(t.Context(), id, change)
		must(t, err)
	}
	must(t, s.Close())
	pgtest.Exec(t, address, `INSERT INTO belay.logs VALUES ('completed', 0, '\x636166e90a');
		UPDATE belay.river_job SET attempted_by = '{builder}' WHERE attempted_by IS NOT NULL`) // River names the host
}

// notSQL matches comments, psql's own commands, and settings that other versions of PostgreSQL lack.
var notSQL = regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|)\n`)

func dump(t *testing.T, address, dir string) {
	migrator, err := rivermigrate.New(riverpgxv5.New(nil), nil)
	must(t, err)
	versions := migrator.AllVersions()
	text := fmt.Appendf(nil, dumpHead, versions[len(versions)-1].Version)
	for _, what := range [][]string{{"--exclude-table=belay.river*", "--table=belay.*"}, {"--data-only", "--table=belay.river_job*"}} {
		cmd := exec.Command("pg_dump", append(what, "--column-inserts", "--no-owner", address)...)
		cmd.Stderr = os.Stderr
		part, err := cmd.Output()
		must(t, err)
		text = append(text, notSQL.ReplaceAll(part, nil)...)
	}
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "postgres.sql"), text, 0o600))
}
