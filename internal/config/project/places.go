package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// A place is where some agent keeps instructions.
type place struct {
	// path has slashes. It names a file, or a folder of rules if endings is set.
	path string
	// endings are those of the files that count in a folder of rules. A rule's front matter says when it holds.
	endings []string
	// byDefault is when a rule holds whose front matter does not say.
	byDefault Timing
}

// folderPlaces count in each folder of a project, in order of rising precedence.
var folderPlaces = []place{
	{path: ".github/copilot-instructions.md"},
	{path: ".github/instructions", endings: []string{".md"}, byDefault: OnRequest},
	{path: ".cursorrules"},
	{path: ".cursor/rules", endings: []string{".mdc", ".md"}, byDefault: OnRequest},
	{path: ".claude/rules", endings: []string{".md", ".mdc"}, byDefault: Always},
	{path: ".claude/CLAUDE.md"},
	{path: "CLAUDE.md"},
	{path: "AGENTS.md"},
	{path: "AGENTS.override.md"},
	{path: "CLAUDE.local.md"},
}

// userPlaces count in every project. Their paths are absolute, unless the user has no home folder.
func userPlaces(settings string) []place {
	return []place{
		{path: paths.Home("~/.copilot/copilot-instructions.md")},
		{path: filepath.Join(paths.CodexHome(), "AGENTS.md")},
		{path: filepath.Join(paths.CodexHome(), "AGENTS.override.md")},
		{path: filepath.Join(paths.ClaudeHome(), "rules"), endings: []string{".md"}, byDefault: Always},
		{path: filepath.Join(paths.ClaudeHome(), "CLAUDE.md")},
		{path: filepath.Join(settings, "CLAUDE.md")},
		{path: filepath.Join(settings, "AGENTS.md")},
	}
}

func hasEnding(name string, endings []string) bool {
	return slices.Contains(endings, strings.ToLower(filepath.Ext(name)))
}
