package agent

import (
	"context"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/session"
)

// SessionOptions say how a session is opened.
type SessionOptions struct {
	// Dir is the absolute path of the folder to work in. For Resume it is the
	// frontend's folder, and may be empty.
	Dir string
	// MoreDirs are further folders that count as part of the project.
	MoreDirs []string
	// System is added to belay's system prompt, or with ReplaceSystem takes the
	// place of its guidance. The session keeps it until another is given.
	System        string
	ReplaceSystem bool
	// Servers are MCP servers to use beside those in the settings.
	Servers  []Server
	Frontend Frontend
	// Replay makes Resume show the frontend the whole log before it returns.
	Replay bool
}

func (o SessionOptions) internal() engine.OpenOptions {
	opts := engine.OpenOptions{Dir: o.Dir, MoreDirs: o.MoreDirs, System: o.System, ReplaceSystem: o.ReplaceSystem, Frontend: o.Frontend.internal(), Replay: o.Replay}
	for _, server := range o.Servers {
		opts.Servers = append(opts.Servers, server.internal())
	}
	return opts
}

// A Server is an MCP server. It has a Command or a URL.
type Server struct {
	Name string
	// Command is the program and its arguments.
	Command []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	// SSE is set for the transport that came before streamable HTTP.
	SSE bool
}

func (s Server) internal() config.Server {
	return config.Server{Name: s.Name, Command: s.Command, Env: s.Env, URL: s.URL, SSE: s.SSE, Headers: s.Headers}
}

// NewSession starts a session. Its MCP servers connect in the background.
func (a *Agent) NewSession(ctx context.Context, opts SessionOptions) (*Session, error) {
	s, err := a.registry().NewSession(ctx, opts.internal())
	return (*Session)(s), err
}

// Resume opens a stored session and follows its running tasks. A session
// that is open in this agent already moves to the new frontend.
//
// The session stays in its folder. If opts.Dir is another one, a notice says so, and
// opts.MoreDirs and opts.Servers are not used. Only a session whose folder has gone
// moves to opts.Dir. It then loses its grants and subagents, and does no work until
// the next prompt.
func (a *Agent) Resume(ctx context.Context, id string, opts SessionOptions) (*Session, error) {
	s, err := a.registry().Resume(ctx, id, opts.internal())
	return (*Session)(s), err
}

// Fork starts a session with a copy of another's log, whoever holds that. The
// calls that are running stay the other's: the fork neither follows nor cancels them.
func (a *Agent) Fork(ctx context.Context, id string, opts SessionOptions) (*Session, error) {
	s, err := a.registry().Fork(ctx, id, opts.internal())
	return (*Session)(s), err
}

// Stop cancels a session's turn and tasks. No later load carries the turn on.
func (a *Agent) Stop(ctx context.Context, id string) error { return a.registry().Stop(ctx, id) }

// Delete cancels a session's turn and tasks, and erases it. Deleting a
// session that does not exist fails with [ErrNotFound].
func (a *Agent) Delete(ctx context.Context, id string) error { return a.registry().Delete(ctx, id) }

// Sessions returns a page of the stored sessions that have a message, newest
// first, and the cursor of the next page if there is one. An empty dir matches
// every folder, and any other also matches through symbolic links.
func (a *Agent) Sessions(ctx context.Context, dir, cursor string) (page []session.Info, next string, err error) {
	return a.registry().Sessions(ctx, dir, cursor)
}

// Info describes a stored session.
func (a *Agent) Info(ctx context.Context, id string) (session.Info, error) {
	return a.registry().Info(ctx, id)
}

// Log returns all that has happened in a session, whoever holds it. If the log is
// damaged, it returns what comes before the damage, and an error.
func (a *Agent) Log(ctx context.Context, id string) ([]session.Record, error) {
	return a.registry().Log(ctx, id)
}
