package agent

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/job/front"
	"github.com/belay/belay/internal/job/queue"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
)

// entries returns the MCP servers of a session in dir: the settings', the job
// server, and the editor's. One that both settings and editor name keeps the
// settings' options; another whose name is taken gets a number.
func (a *Agent) entries(settings config.Settings, dir string, editors []Server) []mcp.Entry {
	byName := map[string]mcp.Entry{}
	add := func(e mcp.Entry) {
		for name, n := e.Name, 2; byName[e.Name].Name != ""; n++ {
			e.Name = name + strconv.Itoa(n)
		}
		e.MalwareCheck = settings.MalwareCheck
		byName[e.Name] = e
	}
	for _, server := range settings.MCPServers {
		add(mcp.Entry{Server: server.InFolder(dir)})
	}
	for _, name := range slices.Sorted(maps.Keys(a.opts.Servers)) {
		add(mcp.Entry{Server: config.Server{Name: name}, Local: embedded{a.opts.Servers[name]}})
	}
	if len(settings.Jobs) > 0 {
		jobs := jobServer{JobServer: config.DefaultJobServer(), State: a.dirs.State, Source: "settings in " + dir, Dir: dir}
		jobs.Jobs = config.Jobs{}
		for name, j := range settings.Jobs {
			j.Async, j.AsyncAfter = true, 0 // without a handle, it would not survive a restart
			jobs.Jobs[name] = j
		}
		const never = math.MaxInt64 // each job has a timeout of its own
		add(mcp.Entry{Server: config.Server{Name: "jobs", Timeout: never}, Local: jobs})
	}
	for _, e := range editors {
		if other, ok := byName[e.Name]; ok && other.URL == e.URL && slices.Equal(other.Command, e.Command) {
			continue
		}
		server := config.Server{Name: e.Name, Command: e.Command, Env: e.Env, URL: e.URL, SSE: e.SSE, Headers: e.Headers}
		if e.URL == "" && (len(e.Command) == 0 || e.Command[0] == "") {
			server.Err = errors.New("it has neither a command nor a URL")
		}
		hideServerSecrets(e)
		add(mcp.Entry{Server: server, FromEditor: true})
	}
	return slices.Collect(maps.Values(byName))
}

func hideServerSecrets(server Server) {
	redact.Values(server.Env, server.Headers)
	redact.URL(server.URL)
	redact.Arguments(server.Command)
}

func (s *Session) mcpCommand(t *Turn, _ string) (string, error) {
	s.askForTrust(t)
	s.servers.Start() // the user may just have logged in
	s.servers.Await(t.ctx)
	servers := s.servers.Status()
	if len(servers) == 0 {
		return "This session has no MCP servers.", nil
	}
	return view.Fence(view.ServerTable(servers)), nil
}

// A jobServer serves the settings' jobs inside this process.
type jobServer queue.Options

func (j jobServer) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	q, err := queue.Open(ctx, queue.Options(j))
	if err != nil {
		return err
	}
	return errors.Join(front.Serve(ctx, q, in, out), q.Close(ctx))
}
