package frontend

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// slashWord matches a first word that has a command's form. A second slash or a dot makes it a path.
var slashWord = plaintext.LazyRegexp(`^/([a-zA-Z][\w:-]{0,99})(\s|$)`)

// rootFolders count as paths on any system, since the user may speak of another machine.
var rootFolders = []string{
	"Applications", "Library", "System", "Users", "Volumes", "bin", "boot", "dev", "etc", "home", "lib", "media", "mnt", "opt",
	"private", "proc", "root", "sbin", "srv", "sys", "tmp", "usr", "var",
}

// MeantCommand returns the name in a text that is meant as a slash command, whether there is such a one or not.
// It returns "" for a text that starts with a path: an absolute one, or in a sentence one from the top of dir.
func MeantCommand(text, dir string) string {
	text = strings.TrimSpace(text)
	match := slashWord().FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	name, isSentence := match[1], match[2] != ""
	if path := strings.TrimSuffix(name, ":"); slices.Contains(rootFolders, path) || paths.Exists("/"+path) || isSentence && paths.Exists(filepath.Join(dir, path)) {
		return ""
	}
	return name
}

// otherAgentsCommands has belay's commands by the names that other agents give them.
var otherAgentsCommands = map[string]string{"cost": "status", "usage": "status", "context": "status", "rewind": "undo", "new": "clear", "plan": "mode"}

// UnknownCommand says that a name is none of the commands, and suggests one that is near.
func UnknownCommand(name string, commands []string) string {
	advice := "/help lists the commands."
	nearest := plaintext.Nearest(name, commands)
	if own := otherAgentsCommands[name]; slices.Contains(commands, own) {
		nearest = own
	}
	if nearest != "" {
		advice = "Did you mean /" + nearest + "?"
	}
	return "there is no such command, and the model was not asked. " + advice + " To send it as a message, put a word before it."
}
