package main

import (
	"context"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay/belay/internal/client"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/tools/search"
	"github.com/belay/belay/internal/ui/chat"
	"github.com/belay/belay/session"
)

// chatSessions implements [chat.Sessions].
type chatSessions struct {
	cmd      *cobra.Command
	flags    *sessionFlags
	registry *engine.Registry
}

func (c chatSessions) Open(_ context.Context, opts client.Options) (*client.Session, error) {
	return c.flags.open(c.cmd, hostedClient(c.cmd, c.registry), opts)
}

func (c chatSessions) Folders(ctx context.Context, id string) (chat.Folders, error) {
	info, err := c.registry.Info(ctx, id)
	if err != nil {
		return chat.Folders{}, err
	}
	trees, err := c.registry.Worktrees(ctx)
	if err != nil {
		return chat.Folders{}, err
	}
	folders := chat.Folders{Project: info.Dir, Work: info.Dir}
	if checkout, _ := trees.Of(ctx, info); checkout != nil { // a session with a fault in that says so itself
		folders.Work = checkout.Dir
	}
	return folders, nil
}

// Recent returns a page of each, which is 50 sessions.
func (c chatSessions) Recent(ctx context.Context, dir string) ([]session.Info, error) {
	here, _, err := c.registry.Sessions(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	all, _, err := c.registry.Sessions(ctx, "", "")
	others := slices.DeleteFunc(all, func(info session.Info) bool {
		return slices.ContainsFunc(here, func(listed session.Info) bool { return listed.ID == info.ID })
	})
	return append(here, others...), err
}

func (chatSessions) Files(ctx context.Context, dir string) (iter.Seq[string], error) {
	return search.Tree{Dir: dir, Project: dir}.Files(ctx)
}

func (c chatSessions) Rename(ctx context.Context, id, title string) (string, error) {
	return client.Client{Registry: c.registry}.Rename(ctx, id, title)
}
