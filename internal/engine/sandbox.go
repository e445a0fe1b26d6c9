package engine

import (
	"context"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// newSandbox returns the sandbox of a user's session or of a subagent in a worktree. Other
// subagents share their parent's.
func newSandbox(e *Engine, folder string, runners *runner.Pool) *sandbox.Session {
	return sandbox.New(sandbox.Options{
		Key: folder, Runners: runners,
		Settings: func() config.Sandbox { return e.Scope.Settings().Sandbox },
		Allowed: func(address string) (bool, error) {
			verdict := e.Scope.Policy(folder).Judge(connection(address))
			return len(verdict.Reasons) == 0, verdict.Refusal
		},
		Ask: func(ctx context.Context, address string) error {
			return midCallConsent{e}.Ask(ctx, session.Display{Title: "Connect to " + address}, connection(address))
		},
	})
}

func connection(address string) tool.Need {
	return tool.Need{Access: permission.Connect, Target: address}
}
