// Package client is how belay's own commands drive a session, wherever that runs. It
// speaks ACP with belay's extension: over the socket of the host that holds the session,
// or else over a pipe to a server in this process.
package client

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/extension"
)

// ErrHostEnded is the error of a request whose host has gone.
var ErrHostEnded = errors.New("the belay process that held the session has ended")

// ErrReplaced means that a host no longer serves the session to this client.
var ErrReplaced = errors.New("the session has been moved or deleted elsewhere")

// A Client opens, stops and deletes sessions.
type Client struct {
	// Registry finds a session's host, and runs the sessions that have none.
	Registry *engine.Registry
	// StartHost, if set, starts a host for those instead, so that their work outlives this process.
	StartHost func() (*net.UnixConn, error)
}

// Options say which session to open, and how.
type Options struct {
	// ID is empty for a new session.
	ID string
	// Dir is a new session's folder, or "" for the current one.
	Dir string
	// Fork opens a copy of the session ID, in that one's folder.
	Fork bool
	// Replay shows the frontend the whole log before Open returns.
	Replay bool
	// Frontend's Show, Status and Changed are called one at a time, and must not wait for
	// a method of the session. Without Permit or Ask, such a request waits for the next
	// client. Its other functions are not used.
	Frontend frontend.Frontend
	// NoQuestions says that there is no one to ask, so that a question does not wait.
	NoQuestions bool
	// Worktree gives a new session a git worktree of its own.
	Worktree bool
	// Continue has a stored session go on with work that was cut off.
	Continue bool
	// Join opens a stored session from its own folder, and keeps its additional directories.
	Join bool
	// Until, if set, makes the first message that is no slash command a goal with this check.
	Until string
}

// Open opens a session. In a host, it joins any other clients.
func (c Client) Open(ctx context.Context, opts Options) (s *Session, err error) {
	dir, err := c.currentDir(ctx, opts)
	if err != nil {
		return nil, err
	}
	held := opts.ID
	if opts.Fork {
		held = "" // the copy has no holder yet
	}
	err = c.reach(ctx, held, func(t transport) (err error) {
		s, err = c.open(ctx, t, dir, opts)
		return err
	})
	return s, err
}

// Stop cancels a session's turn and tasks.
func (c Client) Stop(ctx context.Context, id string) error { return c.request(ctx, extension.Stop, id) }

// Delete cancels a session's turn and tasks, and erases it.
func (c Client) Delete(ctx context.Context, id string) error {
	_, err := callHost[struct{}](ctx, c, id, acp.AgentMethodSessionDelete, target{id})
	switch {
	case errors.Is(err, ErrNoHost):
		return c.request(ctx, acp.AgentMethodSessionDelete, id)
	case err != nil:
		return err
	}
	return c.Registry.Sweep(ctx) // a host of an earlier release does not
}

// Rename gives a session a title, and returns that as it is stored.
func (c Client) Rename(ctx context.Context, id, title string) (string, error) {
	type titled struct {
		target
		Title string `json:"title"`
	}
	stored, err := callHost[titled](ctx, c, id, extension.SetTitle, titled{target{id}, title})
	if errors.Is(err, ErrNoHost) || errors.Is(err, errOldHost) {
		return c.Registry.SetTitle(ctx, id, title)
	}
	return stored.Title, err
}

// request makes one request about a session, without opening it.
func (c Client) request(ctx context.Context, method, id string) error {
	c.StartHost = nil // no work is left to outlive this process
	return c.reach(ctx, id, func(t transport) error {
		_, err := callOnce[struct{}](ctx, t, method, target{id})
		return err
	})
}

// reach calls use with a transport to wherever the session runs, or is to run.
func (c Client) reach(ctx context.Context, id string, use func(transport) error) error {
	if reached, err := c.reachHost(ctx, id, use); reached {
		return err
	}
	err := c.serveItself(use)
	if errors.Is(err, fault.ErrHeld) { // another host may have taken it at the same moment
		if reached, err := c.reachHost(ctx, id, use); reached {
			return err
		}
	}
	return err
}

func (c Client) serveItself(use func(transport) error) error {
	if c.StartHost == nil {
		return use(servePipe(c.Registry))
	}
	socket, err := c.StartHost()
	if err != nil {
		return err
	}
	return use(socket)
}

// reachHost calls use with a transport to the host that holds a session, and reports whether there is one.
func (c Client) reachHost(ctx context.Context, id string, use func(transport) error) (reached bool, _ error) {
	if id == "" {
		return false, nil
	}
	socket, holder, err := c.Registry.DialHolder(ctx, id)
	if socket == nil {
		return err != nil, err
	}
	err = use(runningHost{socket, holder.PID})
	return !errors.Is(err, ErrHostEnded), err // else the host was exiting
}

// currentDir returns the folder to open a session from. A stored one, which has an ID,
// can also be opened from a folder that has been deleted.
func (c Client) currentDir(ctx context.Context, opts Options) (string, error) {
	if opts.Dir != "" {
		return opts.Dir, nil
	}
	dir, err := os.Getwd()
	if opts.ID == "" {
		return dir, err
	}
	info, err := c.Registry.Info(ctx, opts.ID)
	if opts.Join || opts.Fork {
		return info.Dir, err
	}
	return cmp.Or(dir, info.Dir), err
}
