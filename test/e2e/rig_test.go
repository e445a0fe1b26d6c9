package e2e

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/store"
	"github.com/belay/belay/internal/testkit"
	"github.com/belay/belay/session"
)

// A rig is one session with one server, "jobs", for the tests that a scenario
// cannot express: those that draw lots, count or measure.
type rig struct {
	tb      testing.TB
	world   *testkit.World
	server  *testkit.Server
	editor  *testkit.Editor
	session testkit.Session
}

func newRig(tb testing.TB, options testkit.ServerOptions, settings string) *rig {
	return newRigIn(tb, tb.TempDir(), options, settings)
}

// newRigIn keeps belay's home under dir.
func newRigIn(tb testing.TB, dir string, options testkit.ServerOptions, settings string) *rig {
	r := &rig{tb: tb, session: testkit.Session{Dir: tb.TempDir()}}
	var err error
	r.world, err = testkit.NewWorld(dir)
	r.must(err)
	tb.Cleanup(func() { r.must(r.world.Close()) })
	r.must(r.world.WriteSettings(r.world.ModelSettings() + settings))
	options.Name = "jobs"
	r.server, err = r.world.Serve(options)
	r.must(err)
	r.launch()
	r.session, err = r.editor.New(r.session.Dir, r.server)
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

func (r *rig) launch() {
	var err error
	r.editor, err = r.world.Launch(r.session.Dir)
	r.must(err)
	r.must(r.editor.Initialize())
}

func (r *rig) shows(text string) {
	r.tb.Helper()
	if err := testkit.Until(text, func() bool { return strings.Contains(r.editor.Screen(r.session), text) }); err != nil {
		r.tb.Fatalf("%v in:\n%.4000s", err, r.editor.Screen(r.session))
	}
}

func (r *rig) nextJob() *testkit.Job {
	job, err := r.server.NextJob()
	r.must(err)
	return job
}

func (r *rig) finishJobs() {
	for _, job := range r.server.Jobs() {
		job.Finish("artifact-7")
	}
}

// records returns what is on disk of the session.
func (r *rig) records() []session.Record {
	db, err := store.Open(r.tb.Context(), r.world.Home)
	r.must(err)
	defer db.Close()
	records, err := db.Records(r.tb.Context(), r.session.ID)
	r.must(err)
	return records
}

func count[E session.Event](records []session.Record) (n int) {
	for _, r := range records {
		if _, ok := r.Event.(E); ok {
			n++
		}
	}
	return n
}
