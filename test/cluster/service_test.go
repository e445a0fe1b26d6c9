//go:build cluster && unix

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/belay/belay/internal/job/postgres/pgtest"
	"github.com/belay/belay/internal/testkit"
)

// Each run of a job adds a line with its process and machine to the file NAME.ran.
const commands = `
jobs:
  quick: {command: [sh, -c, 'echo $$ $MACHINE >> "$1.ran"; echo "did $1"', sh, "{{name}}"], params: {name: {type: string}}, async: true, dir: ..}
  gated: {command: [sh, gated.sh, "{{name}}"], params: {name: {type: string}}, async: true, dir: ..}
  train: {command: [sh, gated.sh, "{{name}}"], params: {name: {type: string}}, async: true, dir: .., runsOn: [gpu, linux]}
`

// gated prints once the file NAME.speak exists, and ends once NAME.open does, or its folder has gone.
const gated = `echo $$ $MACHINE >> "$1.ran"
await() { while [ ! -e "$1" ] && [ ! -e "$2" ] && [ -e gated.sh ]; do sleep 0.05; done; }
echo before
await "$1.speak" "$1.open"
echo meanwhile
: > "$1.spoke"
await "$1.open" "$1.open"
echo after
`

// A service is a database, and the folder in which all its machines' jobs run.
type service struct {
	t        testing.TB
	postgres *pgtest.Server
	address  string
	dir      string
}

func newService(t testing.TB) *service {
	s := &service{t: t, postgres: pgtest.Start(t), dir: t.TempDir()}
	s.address = s.postgres.Database(t)
	s.put("gated.sh", gated)
	return s
}

func (s *service) put(name, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *service) has(name string) bool {
	_, err := os.Stat(filepath.Join(s.dir, name))
	return err == nil
}

// A run is what a job has noted about itself.
type run struct {
	pid     int
	machine string
}

func (s *service) runs(name string) (runs []run) {
	data, _ := os.ReadFile(filepath.Join(s.dir, name+".ran")) // missing until the job starts
	for line := range strings.Lines(string(data)) {
		var r run
		_, err := fmt.Sscan(line, &r.pid, &r.machine)
		must(s.t, err)
		runs = append(runs, r)
	}
	return runs
}

func (s *service) started(name string) run {
	s.t.Helper()
	until(s.t, "the start of "+name, func() bool { return s.runs(name) != nil })
	return s.runs(name)[0]
}

func (s *service) ranOnce(name string) {
	s.t.Helper()
	if runs := s.runs(name); len(runs) != 1 {
		s.t.Errorf("%s has run %d times: %+v", name, len(runs), runs)
	}
}

// ended is also true of a process that nobody has reaped.
func (r run) ended() bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.pid)); err == nil {
		return strings.Contains(string(stat), ") Z ")
	}
	return syscall.Kill(r.pid, 0) != nil
}

// A machine is a state folder with its own link to the database. Servers come and go on it.
type machine struct {
	client
	link   *link
	world  *testkit.World
	dir    string
	args   []string
	server *testkit.Process
}

// machine returns one whose server has not started.
func (s *service) machine(name, settings string) *machine {
	m := &machine{dir: filepath.Join(s.dir, name), link: newLink(s.t, s.postgres.Port), args: []string{"jobs", "serve", "--listen", "127.0.0.1:0"}}
	m.t, m.url = s.t, new(atomic.Pointer[string])
	var err error
	m.world, err = testkit.NewWorld(m.dir)
	must(s.t, err)
	m.world.Env = append(m.world.Env, "MACHINE="+name)
	s.t.Cleanup(func() {
		must(s.t, m.world.Close())
		said := m.world.Stderr()
		if strings.Contains(said, pgtest.Password) {
			s.t.Errorf("%s has shown the password", name)
		}
		if s.t.Failed() {
			s.t.Logf("the last words of %s:\n%s", name, said[max(0, len(said)-3000):])
		}
	})
	address := strings.Replace(s.address, ":"+strconv.Itoa(s.postgres.Port), ":"+strconv.Itoa(m.link.port), 1)
	s.put(filepath.Join(name, "jobs.yaml"), fmt.Sprintf("store: %q\n%s%s", address, settings, commands))
	return m
}

func (m *machine) withFunctions() *machine {
	var err error
	m.world.Binary, err = os.Executable()
	must(m.t, err)
	m.args = []string{withFunctions, "jobs.yaml"}
	return m
}

var serving = regexp.MustCompile(`serving jobs at (http://\S+/mcp)`)

func (m *machine) up() *machine {
	m.t.Helper()
	var err error
	m.server, err = m.world.Start(m.dir, m.args...)
	must(m.t, err)
	until(m.t, "a server's address", func() bool { return serving.MatchString(m.server.Stderr()) })
	m.url.Store(&serving.FindStringSubmatch(m.server.Stderr())[1])
	return m
}

// kill also forgets the server's port, which another program may get.
func (m *machine) kill() {
	m.url.Store(nil)
	must(m.t, m.server.Kill())
}
