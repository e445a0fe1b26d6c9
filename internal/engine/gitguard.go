package engine

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// commandAccesses are the needs of a command that can write.
var commandAccesses = []tool.Access{tool.Execute, permission.ExecuteConfined, permission.ExecuteOutside}

var errUnknownChanges = errors.New("the command did not run, because it may touch uncommitted changes that you had not been told of. " +
	"Their list follows; call again if the command is still right")

// awaitGit holds back a call that the model made without the query's answer. One that may change files
// waits for git, or its changes would be listed as the user's. A command that puts unknown changes at risk
// is refused. The file tools need no such check, since they never drop text that the model has not read.
func (e *engine) awaitGit(ctx context.Context, call session.ToolCall, action tool.Action) error {
	q := journal.Get(e.journal, func(tx *journal.Tx) *gitQuery { return e.git.In(tx).query })
	if q == nil || call.Direct || onlyReads(action) {
		return nil
	}
	select {
	case <-q.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	unknown := journal.Get(e.journal, func(tx *journal.Tx) []string { return e.git.In(tx).unknownChanges(tx, q) })
	for _, need := range action.Needs {
		if slices.Contains(commandAccesses, need.Access) && mayTouch(permission.ParseScript(need.Target), e.scope.Dir, unknown) {
			return errUnknownChanges
		}
	}
	return nil
}

func onlyReads(action tool.Action) bool {
	return action.ReadOnly || !slices.ContainsFunc(action.Needs, func(need tool.Need) bool {
		return need.Access != tool.Read && need.Access != tool.Query
	})
}

// unknownChanges returns the paths in an answer that the model has neither been told of nor written itself.
func (s *gitState) unknownChanges(tx *journal.Tx, q *gitQuery) (unknown []string) {
	written := map[string]bool{}
	for _, f := range tx.State.Written {
		written[f.Path], written[f.Real] = true, true
	}
	for _, change := range q.status.Changes {
		if path := filepath.Join(q.repo.Dir, change.Path); !s.known[path] && !written[path] {
			unknown = append(unknown, path)
		}
	}
	return unknown
}

// mayTouch reports whether a script that changes something runs git, or plainly writes at, above or below one of the paths.
func mayTouch(script permission.Script, dir string, changed []string) bool {
	if script.Runs("git") {
		return len(changed) > 0
	}
	names, _ := script.Writes()
	return slices.ContainsFunc(names, func(name string) bool {
		if strings.ContainsAny(name, "*?[{") {
			name, _ = doublestar.SplitPattern(name)
		}
		written := paths.From(dir, name)
		return slices.ContainsFunc(changed, func(path string) bool { return paths.Within(written, path) || paths.Within(path, written) })
	})
}
