package scope

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job/queue"
	jobserver "github.com/belay/belay/internal/job/server"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/redact"
)

// A Source is what, beside the settings, decides which servers a session has.
type Source struct {
	// Dir is the session's folder, and State belay's.
	Dir, State string
	Embedded   map[string]*server.MCPServer
	// Move, unless nil, returns the folder to use for one that the settings name.
	Move func(dir string) string
	// Variables, as NAME=VALUE, are for the settings' programs that do not set them themselves.
	Variables []string
}

func (s Source) withVariables(own map[string]string) map[string]string {
	if len(s.Variables) == 0 {
		return own
	}
	all := map[string]string{}
	for _, variable := range s.Variables {
		name, value, _ := strings.Cut(variable, "=")
		all[name] = value
	}
	maps.Copy(all, own)
	return all
}

func (s Source) move(dir string) string {
	if s.Move == nil || !filepath.IsAbs(dir) { // a relative one starts at Dir
		return dir
	}
	return s.Move(dir)
}

// Entries returns the settings' servers, the job server, and those that were added.
// One that is both in the settings and added keeps the settings' options; another
// whose name is taken gets a number.
func (s Source) Entries(settings config.Settings, added []config.Server) []mcp.Entry {
	byName := map[string]mcp.Entry{}
	add := func(e mcp.Entry) {
		for name, n := e.Name, 2; byName[e.Name].Name != ""; n++ {
			e.Name = name + strconv.Itoa(n)
		}
		e.MalwareCheck = settings.MalwareCheck
		byName[e.Name] = e
	}
	for _, own := range settings.MCPServers {
		own = own.InFolder(s.Dir)
		own.Dir, own.Env = s.move(own.Dir), s.withVariables(own.Env)
		add(mcp.Entry{Server: own})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Embedded)) {
		add(mcp.Entry{Server: config.Server{Name: name}, Local: embedded{s.Embedded[name]}})
	}
	if len(settings.Jobs) > 0 {
		const never = math.MaxInt64 // each job has a timeout of its own
		add(mcp.Entry{Server: config.Server{Name: JobServer, Timeout: never}, Local: s.jobServer(settings.Jobs)})
	}
	for _, e := range added {
		if other, ok := byName[e.Name]; ok && other.URL == e.URL && slices.Equal(other.Command, e.Command) {
			continue
		}
		if e.URL == "" && (len(e.Command) == 0 || e.Command[0] == "") {
			e.Err = errors.New("it has neither a command nor a URL")
		}
		HideSecrets(e)
		add(mcp.Entry{Server: e, FromEditor: true})
	}
	return slices.Collect(maps.Values(byName))
}

// HideSecrets keeps the keys in the entry of a frontend's server out of all that belay shows.
func HideSecrets(e config.Server) {
	redact.Values(e.Env, e.Headers)
	redact.URL(e.URL)
	redact.Arguments(e.Command)
}

func (s Source) jobServer(jobs config.Jobs) jobServer {
	j := jobServer{JobServer: config.DefaultJobServer(), State: s.State, Source: "settings in " + s.Dir, Dir: s.Dir}
	j.Jobs = config.Jobs{}
	for name, job := range jobs {
		job.Async, job.AsyncAfter = true, 0 // without a handle, it would not survive a restart
		job.Dir, job.Env = s.move(job.Dir), s.withVariables(job.Env)
		j.Jobs[name] = job
	}
	return j
}

// A jobServer serves the settings' jobs inside this process.
type jobServer queue.Options

func (j jobServer) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	q, err := queue.Open(ctx, queue.Options(j))
	if err != nil {
		return err
	}
	return errors.Join(jobserver.Serve(ctx, q, in, out), q.Close(ctx))
}

// JobServer is the name under which a session has the settings' jobs.
const JobServer = "jobs"
