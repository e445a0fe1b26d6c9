package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// An Unread is another agent's file or folder that belay does not use.
type Unread struct {
	Path string
	// IsGuard is set if it restricts that agent.
	IsGuard bool
}

// These are paths in a project's folder.
var (
	// agentFolders hold nothing but another agent's files, so each of their entries is accounted for.
	agentFolders = strings.Fields(".claude .codex .cursor")
	// alsoUsed are the entries of those that belay uses, beside the places of instructions and skills.
	alsoUsed = strings.Fields(`.claude/commands .claude/agents .claude/skills .claude/hooks .claude/settings.json .claude/settings.local.json
		.codex/config.toml .cursor/mcp.json`)
	unreadGuards = strings.Fields(`.cursorignore .claudeignore .codexignore .aiderignore .geminiignore .codeiumignore .aiignore .clineignore .rooignore
		.codex/rules .codex/hooks.json .cursor/hooks.json .cursor/cli.json .github/hooks`)
	unreadOthers = strings.Fields(`.claude-plugin .cursor-plugin GEMINI.md .gemini .windsurf .windsurfrules .clinerules .roo .kiro .junie .opencode opencode.json 
		.aider.conf.yml .rules .github/prompts .github/agents .github/chatmodes .github/copilot`)
)

// FindUnread returns what other agents keep in these folders, and among the user's own files, that belay does not use.
func FindUnread(folders []string) (all []Unread) {
	add := func(path string, isGuard bool) {
		if paths.Exists(path) && !slices.ContainsFunc(all, func(u Unread) bool { return u.Path == path }) {
			all = append(all, Unread{path, isGuard})
		}
	}
	add(filepath.Join(paths.CodexHome(), "rules"), true)
	add(filepath.Join(paths.CodexHome(), "hooks.json"), true)
	add(filepath.Join(paths.CodexHome(), "prompts"), false)
	if state := paths.Home("~/.claude.json"); listsServers(state) {
		add(state, false)
	}
	for _, folder := range folders {
		for _, name := range slices.Concat(unreadGuards, unreadOthers, strayEntries(folder), misnamed(folder)) {
			add(filepath.Join(folder, filepath.FromSlash(name)), slices.Contains(unreadGuards, name))
		}
	}
	return all
}

// FolderServedBy reports whether a file below top is there for some agent, and returns the folder that it is for.
func FolderServedBy(top, file string) (folder string, ok bool) {
	below := "/" + filepath.ToSlash(paths.Short(top, file)) + "/"
	first := len(below)
	for _, name := range agentPaths() {
		if at := strings.Index(below, "/"+name+"/"); at >= 0 {
			first = min(first, at)
		}
	}
	return filepath.Join(top, filepath.FromSlash(below[:first])), first < len(below)
}

var agentPaths = sync.OnceValue(func() []string {
	names := slices.Concat(agentFolders, unreadGuards, unreadOthers, otherSkills, []string{".agents", ".belay", ".mcp.json"})
	for _, p := range folderPlaces {
		names = append(names, p.path)
	}
	return names
})

// OnlyForSessionsIn returns the settings, commands, skills and subagents in folders below a session's, where only instructions count.
func OnlyForSessionsIn(folders []string) (found []string) {
	for _, folder := range folders {
		for _, name := range slices.Concat(alsoUsed, otherSkills, []string{".agents/skills", ".belay", ".mcp.json"}) {
			if path := filepath.Join(folder, filepath.FromSlash(name)); paths.Exists(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// strayEntries returns the entries of a folder's agentFolders that belay has no use for.
func strayEntries(folder string) (names []string) {
	if folder == paths.Home("~") { // there they hold the agents' own state
		return nil
	}
	for _, dir := range agentFolders {
		entries, _ := os.ReadDir(filepath.Join(folder, dir)) // most do not exist
		for _, entry := range entries {
			name := dir + "/" + entry.Name()
			isPlace := slices.ContainsFunc(folderPlaces, func(p place) bool { return p.path == name })
			if !isPlace && !slices.Contains(slices.Concat(alsoUsed, otherSkills), name) && !strings.HasPrefix(entry.Name(), ".") {
				names = append(names, name)
			}
		}
	}
	return names
}

var (
	nearlyInstructions = plaintext.LazyRegexp(`(?i)^(agents?|claude)(\.local)?\.(md|txt|md\.txt|md\.md)$`)
	// filedWrongly has the globs of files that lie among rules or skills, and are neither.
	filedWrongly = strings.Fields(".claude/rules/*.txt .cursor/rules/*.txt .github/instructions/*.txt .claude/skills/*.md .agents/skills/*.md")
)

// misnamed returns the files that are near to being instructions or skills.
func misnamed(folder string) (names []string) {
	entries, _ := os.ReadDir(folder) // then it has none
	for _, entry := range entries {
		name := entry.Name()
		isRead := func(p place) bool { return paths.Same(filepath.Join(folder, name), filepath.Join(folder, p.path)) }
		if nearlyInstructions().MatchString(name) && !slices.ContainsFunc(folderPlaces, isRead) {
			names = append(names, name)
		}
	}
	for _, glob := range filedWrongly {
		found, _ := fs.Glob(os.DirFS(folder), glob) // the glob is good
		names = append(names, found...)
	}
	return names
}

var serverList = plaintext.LazyRegexp(`"mcpServers":\s*\{\s*"`)

// listsServers reports whether `claude mcp add` has put a server in the file that otherwise holds Claude Code's state.
func listsServers(path string) bool {
	data, _ := paths.ReadRegular(path, 16<<20) // then it lists none
	return serverList().Match(data)
}
