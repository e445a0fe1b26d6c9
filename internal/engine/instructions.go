package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// maxNamedPaths bounds the paths of one call whose instructions are looked up.
const maxNamedPaths = 200

// addInstructions gives the model a subfolder's instructions, and the rules for some files, as a call
// first names such a file. They enter the history, so that the cached prefix holds.
func (e *engine) addInstructions(ctx context.Context, call session.ToolCall, needs []tool.Need) {
	if call.Private || len(call.Locations) == 0 && call.Activity != session.Executing {
		return
	}
	policy := e.policy()
	var named []string
	for _, l := range call.Locations {
		named = append(named, l.Path)
	}
	for _, path := range policy.NamedByCommands(ctx, needs) { // the session's folder may lie behind a link
		named = append(named, paths.From(e.scope.Dir, paths.Short(policy.Roots[0], path)))
	}
	found := e.scope.Env.Current().Files.ForPaths(e.scope.Dir, named[:min(len(named), maxNamedPaths)], policy)
	for _, problem := range found.Problems {
		e.scope.WarnOnce(problem)
	}
	e.journal.Update(func(tx *journal.Tx) {
		for _, file := range found.Instructions {
			if event := instructionsEvent(file, tx.State.Instructions); tx.State.Instructions[file.Path] != redact.Mask(event.Text) {
				tx.Record(event)
			}
		}
	})
}

// instructionsEvent takes the texts that the model has got, by their paths. It points to one of those
// rather than repeat it.
func instructionsEvent(file project.Instructions, given map[string]string) session.Instructions {
	event := session.Instructions{Path: file.Path, Text: file.Text, Files: file.Files()}
	masked := redact.Mask(file.Text)
	switch {
	case file.Timing == project.OnRequest:
		event.Text = "Read that file first, if this fits the job: " + file.Description
	case given[file.Path] != masked:
		for _, path := range slices.Sorted(maps.Keys(given)) {
			if given[path] == masked {
				event.Text = "They are the same as those from " + path + "."
			}
		}
	}
	return event
}
