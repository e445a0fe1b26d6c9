package engine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/hook"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// placeFor returns where a hook runs, and the event as it looks from there. Only in a worktree is there a choice.
// A guard gets none of the variables that would have it load the code which it guards against.
func (h *hooks) placeFor(one config.Hook, e hook.Event) (hook.Place, hook.Event) {
	own := cmp.Or(one.Dir, h.scope.Dir)
	moved := h.scope.HookFolder(own)
	switch {
	case e.Event != hook.BeforeTool:
		return hook.Place{Dir: moved, Variables: h.scope.CodeVariables()}, e
	case one.Claude == nil || !h.scope.InWorktree(): // it judges its input, and may need files that a worktree lacks
		return hook.Place{Dir: own}, e
	case !namesMissingFile(one, own, moved): // Claude Code's guards also look at their folder, as for its branch
		return hook.Place{Dir: moved}, e
	}
	back := func(path string) string { return paths.From(own, paths.Short(moved, path)) }
	e.Dir, e.Paths = back(e.Dir), slices.Clone(e.Paths)
	for i, path := range e.Paths {
		e.Paths[i] = back(path)
	}
	return hook.Place{Dir: own}, e
}

var pathLike = plaintext.LazyRegexp(`[\pL\pN_./-]*[./][\pL\pN_./-]+`)

// namesMissingFile reports whether a hook's command names a file that its own folder has, and the worktree's lacks.
func namesMissingFile(one config.Hook, own, moved string) bool {
	command := strings.ReplaceAll(strings.Join(one.Argv(), " "), "CLAUDE_PROJECT_DIR", "")
	return slices.ContainsFunc(pathLike().FindAllString(command, -1), func(name string) bool {
		return paths.Exists(filepath.Join(own, name)) && !paths.Exists(filepath.Join(moved, name))
	})
}
