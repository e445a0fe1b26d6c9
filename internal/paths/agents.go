package paths

import (
	"cmp"
	"os"
	"path/filepath"
)

// ClaudeHome returns the folder of the user's own files for Claude Code.
func ClaudeHome() string {
	return filepath.Clean(Home(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), "~/.claude")))
}

// CodexHome returns that for Codex.
func CodexHome() string { return filepath.Clean(Home(cmp.Or(os.Getenv("CODEX_HOME"), "~/.codex"))) }
