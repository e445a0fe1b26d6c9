//go:build unix

package jobs_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/belay/belay/jobs"
)

// serveFlag makes the test binary a server that a test can kill.
const serveFlag = "serve-jobs-in"

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != serveFlag {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	server, err := jobs.Open(ctx, (&site{dir: os.Args[2]}).options())
	if err == nil {
		err = server.Serve(ctx, os.Stdin, os.Stdout)
	}
	if err == nil {
		err = server.Close(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// gated notes its own and its runner's process, and waits for the file that
// its argument names. It also ends when its folder has gone.
const gated = `echo $$ $PPID >> "$1.ran"; echo "step 1/2"
while [ ! -e "$1" ] && [ -e jobs.yaml ]; do sleep 0.02; done
echo "opened $1"`

const config = `
jobs:
  gated: {description: Waits., command: [sh, gated.sh, "{{gate}}"], params: {gate: {type: string}}, async: true, progress: '(?P<done>\d+)/(?P<total>\d+)'}
  soon: {description: Waits., command: [sh, gated.sh, "{{gate}}"], params: {gate: {type: string}}, asyncAfter: 50ms}
  hasty: {description: Times out., command: [sh, gated.sh, never], async: true, timeout: 300ms}
  brief: {description: Expires., command: [echo, short-lived], async: true, ttl: 1s}
  patient: {description: Ends early., command: [echo, early], asyncAfter: 1h}
  say: {description: Prints., command: [printf, "<%s>", "{{word}}"], params: {word: {type: string}}}
  script: {description: Runs., command: [sh, -c, 'eval "$1"', sh, "{{text}}"], params: {text: {type: string}}, async: true}
`

// A site is a config folder and a state folder, on which servers come and go.
type site struct {
	t     testing.TB
	dir   string
	funcs []jobs.Job
}

func newSite(t testing.TB, settings string, funcs ...jobs.Job) *site {
	dir, err := os.MkdirTemp("", "belay-jobs-")
	must(t, err)
	// A runner may still be writing its last words.
	t.Cleanup(func() { until(t, "the folder to go", func() bool { return os.RemoveAll(dir) == nil }) })
	s := &site{t, dir, funcs}
	s.put("jobs.yaml", settings+config)
	s.put("gated.sh", gated)
	return s
}

func (s *site) options() jobs.Options {
	return jobs.Options{Home: filepath.Join(s.dir, "home"), File: filepath.Join(s.dir, "jobs.yaml"), Jobs: s.funcs}
}

func (s *site) put(name, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// pids returns the process ids that a job has noted in a file.
func (s *site) pids(name string) (pids []int) {
	data, _ := os.ReadFile(filepath.Join(s.dir, name)) // missing until the job starts
	for field := range strings.FieldsSeq(string(data)) {
		pid, err := strconv.Atoi(field)
		must(s.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func (s *site) runs(gate string) int { return len(s.pids(gate+".ran")) / 2 }

func (s *site) started(gate string) (command, runner int) {
	s.t.Helper()
	until(s.t, "the job at "+gate, func() bool { return s.runs(gate) > 0 })
	pids := s.pids(gate + ".ran")
	return pids[0], pids[1]
}

// stateFiles returns the names in the state folder that hold this text.
func (s *site) stateFiles(part string) (found []string) {
	_ = filepath.WalkDir(s.options().Home, func(path string, _ fs.DirEntry, _ error) error {
		if strings.Contains(filepath.Base(path), part) {
			found = append(found, path)
		}
		return nil // files come and go
	})
	return found
}

func (s *site) open() *jobs.Server {
	server, err := jobs.Open(context.Background(), s.options())
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, server.Close(context.Background())) })
	return server
}

func (s *site) listen() string {
	server := httptest.NewServer(s.open().Handler())
	s.t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func (s *site) overHTTP(c *client) *client { return dial(s.listen(), "", c) }

func dial(url, token string, c *client) *client {
	c.url, c.header = url, http.Header{}
	if token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	return c.greet()
}

func (s *site) overStdio(c *client) *client {
	server := s.open()
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	c.pipe = toServer
	c.work.Go(func() {
		if err := server.Serve(s.t.Context(), in, out); err != nil && s.t.Context().Err() == nil {
			s.t.Error(err)
		}
		in.Close()
		out.Close()
	})
	c.work.Go(func() { c.read(fromServer) })
	return c.greet()
}

// spawn starts a server in a process of its own.
func (s *site) spawn(version string) (*client, *exec.Cmd) {
	self, err := os.Executable()
	must(s.t, err)
	cmd := exec.CommandContext(s.t.Context(), self, serveFlag, s.dir)
	c := &client{t: s.t, version: version, tasks: true}
	fromServer, out, err := os.Pipe()
	must(s.t, err)
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	c.pipe, err = cmd.StdinPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() }) // killed, or waited for already
	c.work.Go(func() { c.read(fromServer); fromServer.Close() })
	return c.greet(), cmd
}

// everyWay runs a test in both dialects on both transports.
func everyWay(t *testing.T, like func(*client), test func(*testing.T, *site, *client), funcs ...jobs.Job) {
	t.Parallel()
	for _, version := range []string{core, modern} {
		for name, connect := range map[string]func(*site, *client) *client{"stdio": (*site).overStdio, "http": (*site).overHTTP} {
			t.Run(version+"/"+name, func(t *testing.T) {
				t.Parallel()
				s, c := newSite(t, "workers: 1\nqueue: 2", funcs...), &client{t: t, version: version}
				like(c)
				test(t, s, connect(s, c))
			})
		}
	}
}

func plain(*client)       {}
func withTasks(c *client) { c.tasks = true }
func withForms(c *client) { c.forms = true }

// gone waits for a process to end. One that nobody has reaped has ended too.
func gone(t testing.TB, pid int) {
	t.Helper()
	until(t, fmt.Sprint("the end of process ", pid), func() bool {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
			return strings.Contains(string(stat), ") Z ")
		}
		return syscall.Kill(pid, 0) != nil
	})
}
