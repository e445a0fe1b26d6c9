// Package jobs is the job server, which offers commands and Go functions to any MCP client as durable
// tasks.
//
// A command runs under a detached runner, and so outlives its server. The runner is the program that
// imports this package: it is started again with a special argument, and takes over before main.
package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job/queue"
	"github.com/belay/belay/internal/job/server"
	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/tool"
)

// ErrConfig is wrapped by the errors that a change to the jobs' configuration would fix.
var ErrConfig = errors.New("bad jobs")

// Options configure a server. It needs a File, or Jobs, or both.
type Options struct {
	// Home is the folder for the store, like $BELAY_HOME. The default is the
	// user's own state folder.
	Home string
	// File is the path of a jobs.yaml, which also sets the limits and the tokens.
	// It is read again when it changes.
	File string
	Jobs []Job
	// Workers and Queue replace the file's limits, unless they are zero.
	Workers, Queue int
}

// A Job is a Go function that is offered as a tool. The fields are those of a
// job in jobs.yaml. A function ends with its server, and its task then fails.
type Job struct {
	Name, Description string
	// Params holds the JSON Schema of each parameter.
	Params map[string]json.RawMessage
	// Func gets the checked arguments, with the defaults filled in. It must return
	// once ctx ends. Its error makes the task failed; a result with IsError
	// makes it completed, except for a 2025-11-25 client, which sees it as failed.
	Func func(ctx context.Context, arguments json.RawMessage, call tool.Call) (tool.Result, error)

	ReadOnly, Async, TaskOnly              bool
	AsyncAfter, Timeout, TTL, PollInterval time.Duration
}

// A Server runs jobs. Several may share a store, also in different processes.
type Server struct {
	backend backend
	access  access
	metrics *server.Metrics

	watch     *fileWatch // nil without a File
	reloading *lifetime.Group
}

// Open adopts the tasks that earlier servers left, and returns a server, which must be closed.
func Open(ctx context.Context, opts Options) (*Server, error) {
	setup, err := opts.resolve()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	s := &Server{metrics: server.NewMetrics(), access: access{tokens: server.NewTokens(setup.Tokens), current: setup.Tokens}}
	setup.Observe = s.observe
	if opts.File != "" {
		opts.File = setup.Source // absolute, since the program may change its working directory
		// Before the store opens, which can take a while: a change meanwhile must not be missed.
		s.watch = newFileWatch(opts.File, setup.State)
	}
	q, err := queue.Open(ctx, setup)
	if err != nil {
		s.watch.close()
		return nil, err
	}
	s.backend = backend{q, &server.ToolChanges{}}
	s.reloading = lifetime.NewGroup(context.WithoutCancel(ctx))
	if s.watch != nil {
		s.reloading.Go(func() { s.reloadOnChange(s.reloading.Context(), opts) })
	}
	return s, nil
}

func (s *Server) observe(e queue.Event) {
	if e.Outcome == "" {
		s.metrics.Started(e.Tool, e.Waited)
	} else {
		s.metrics.Ended(e.Tool, e.Outcome, e.Ran)
	}
}

func (o Options) resolve() (setup queue.Options, err error) {
	dirs, err := config.HomeDirs(o.Home)
	if err != nil {
		return setup, err
	}
	setup.State, setup.JobServer = dirs.State, config.DefaultJobServer()
	if o.File == "" {
		setup.Source, err = os.Executable()
	} else if setup.JobServer, err = config.LoadJobs(o.File); err == nil {
		setup.Source, err = filepath.Abs(o.File)
		setup.Dir = filepath.Dir(setup.Source)
	}
	if err != nil {
		return setup, err
	}
	setup.Workers, setup.Queue = cmp.Or(config.Workers(o.Workers), setup.Workers), cmp.Or(config.QueueSize(o.Queue), setup.Queue)
	all := config.Jobs{}
	maps.Copy(all, setup.Jobs)
	setup.Jobs, setup.Funcs = all, map[string]queue.Func{}
	for _, j := range o.Jobs {
		if _, taken := all[j.Name]; taken || j.Func == nil {
			return setup, fmt.Errorf("the job %q needs a Func, and a name of its own", j.Name)
		}
		if all[j.Name], err = j.settings(); err != nil {
			return setup, fmt.Errorf("the job %q: %w", j.Name, err)
		}
		setup.Funcs[j.Name] = j.Func
	}
	if len(all) == 0 {
		return setup, fmt.Errorf(`%s names no job: add one under "jobs:"`, cmp.Or(o.File, "Options"))
	}
	return setup, errors.Join(all.Validate(), setup.Workers.Validate(), setup.Queue.Validate())
}

func (j Job) settings() (config.Job, error) {
	settings := config.Job{
		Description: j.Description, ReadOnly: j.ReadOnly, Async: j.Async, TaskOnly: j.TaskOnly,
		AsyncAfter: j.AsyncAfter, Timeout: j.Timeout, TTL: j.TTL, PollInterval: j.PollInterval,
	}
	schemas, err := json.Marshal(j.Params)
	if err == nil {
		err = json.Unmarshal(schemas, &settings.Params)
	}
	return settings, err
}

// Serve speaks MCP on a pair of streams, as on stdio, until in or ctx ends.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return server.Serve(ctx, s.backend, in, out)
}

// Handler speaks MCP's streamable HTTP. If the server has tokens, each request
// needs one, of at least 16 characters off loopback. If not, it must come over loopback from
// the user who runs the server, which only Linux can tell. It also answers GET
// /metrics, on the same terms, and GET /healthz, for anyone.
//
// It drops a client that stalls for 30 seconds. Only the [http.Server] can do so before
// the headers have come: set its ReadHeaderTimeout.
func (s *Server) Handler() http.Handler {
	s.access.expose() // the caller may listen on any address
	return s.handler()
}

func (s *Server) handler() http.Handler {
	return server.Handler(s.backend, s.access.tokens, s.metrics)
}

// Close stops the server. Its commands keep running, unless the file says onExit: stop. Jobs that must end
// with the server get until the file's stopAfter, or the end of ctx.
func (s *Server) Close(ctx context.Context) error {
	s.reloading.Stop()
	defer s.watch.close() // after the store, whose files a watch may have open
	return s.backend.Close(ctx)
}
