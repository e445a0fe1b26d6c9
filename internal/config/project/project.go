// Package project reads the Markdown files with which a user and a repository customise the agent:
// instructions, commands, skills and named subagents.
package project

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// Files is all that was found for one folder.
type Files struct {
	// Instructions come in order of rising precedence: the user's, the root's, the folder's.
	Instructions []Instructions
	Commands     []Command
	Skills       []Skill
	Agents       []Agent
	// Problems are for the user, and Watch the paths whose change would matter.
	Problems, Watch []string

	// Ignored names the keys of the files' front matter that belay cannot honour.
	Ignored []IgnoredKey

	// dir is the folder that they were loaded for, and top that of its repository.
	dir, top string
	links    map[string]link // by the path of the project's file
	// given is what the instructions that always hold have said.
	given given
}

// Folders returns the folders from the repository's root down to dir, or just
// dir outside a repository.
func Folders(dir string) []string {
	folders := []string{dir}
	for top, found := git.Find(dir); found && folders[0] != top; {
		folders = slices.Insert(folders, 0, filepath.Dir(folders[0]))
	}
	return folders
}

// Load reads the files in the user's settings folder and in folders. A file that is broken now keeps its
// state from last. Of two with one name the later wins, so the order is: the built-in ones, Claude Code's,
// and belay's own.
func Load(settings string, folders []string, last Files) Files {
	l := loader{last: last}
	l.dir, l.top = folders[len(folders)-1], folders[0]
	l.Commands, l.Agents = slices.Clone(shippedCommands()), slices.Clone(shippedAgents())
	home, err := os.UserHomeDir()
	hasHome := err == nil && home != folders[0]
	if hasHome {
		l.claude(paths.ClaudeHome())
		l.skills(filepath.Join(paths.CodexHome(), "skills"), describedInHead)
	}
	l.noteLimits()
	l.root = folders[0]
	for _, folder := range folders {
		l.claude(filepath.Join(folder, ".claude"))
		for _, dir := range otherSkills {
			l.skills(filepath.Join(folder, filepath.FromSlash(dir)), describedInHead)
		}
	}

	l.root = ""
	l.usersInstructions(settings, folders[0])
	l.commands(filepath.Join(settings, "commands"))
	l.agents(filepath.Join(settings, "agents"))
	if hasHome {
		l.skills(filepath.Join(home, ".agents", "skills"), describedInHead)
	}
	l.skills(filepath.Join(settings, "skills"), describedInHead)
	l.noteLimits()
	l.root = folders[0]
	for _, folder := range folders {
		l.instructions(folder)
		l.commands(filepath.Join(folder, ".belay", "commands"))
		l.agents(filepath.Join(folder, ".belay", "agents"))
		l.skills(filepath.Join(folder, ".agents", "skills"), describedInHead)
	}
	l.applyLimits()
	return l.Files
}

// otherSkills are where Codex, Cursor and Copilot keep a project's skills.
var otherSkills = []string{".codex/skills", ".cursor/skills", ".github/skills"}

// claude reads what Claude Code keeps in one of its folders.
func (l *loader) claude(dir string) {
	if _, err := os.Stat(dir); err != nil { // one stat instead of three
		l.Watch = append(l.Watch, dir)
		return
	}
	l.claudeCommands(filepath.Join(dir, "commands"))
	l.agents(filepath.Join(dir, "agents"))
	l.skills(filepath.Join(dir, "skills"), describedAnywhere)
}
