package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/project"
	"github.com/belay/belay/internal/engine/scope"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/login"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/redact/envfiles"
	"github.com/belay/belay/internal/tools/coding"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// secrets learns a session's secrets in time for the journal to mask them.
type secrets struct {
	scope *scope.Scope
	once  sync.Once
	files envfiles.Finder
}

// refresh is cheap enough for the way to the first request: it searches no subfolder.
func (s *secrets) refresh() {
	s.once.Do(func() { learnOwnSecrets(s.scope.Settings()) })
	login.Plan{Secrets: s.scope.Settings().Secrets}.HideTokens() // any process may have refreshed them
	s.files.Refresh(withParents(s.scope.Folders())...)
}

// refreshAll is for what a program prints, which may have read any file of the project.
func (s *secrets) refreshAll() {
	s.refresh()
	s.files.Search(s.scope.Folders()...)
	s.files.Home(keyStores())
}

// keyStores includes one that holds the project, since a mask there takes nothing away.
func keyStores() []string { return permission.Policy{}.KeyStores() }

func (s *secrets) beforePrompt(content []session.Part) {
	s.refresh()
	for _, part := range content {
		if file, ok := block.ParseFileURI(part.URI); ok {
			s.near(file.Path)
			if envfiles.Is(file.Path) {
				redact.LearnDotenv(part.Text) // the editor may not have saved it
			}
		}
	}
}

// aroundCall comes before a call, which may remove a file, and after it, since it may make one.
func (s *secrets) aroundCall(call session.ToolCall, output string) {
	s.refreshAll()
	for _, l := range call.Locations {
		s.near(l.Path)
	}
	for _, text := range []string{call.Input, output} {
		s.files.Named(s.scope.Dir, text)
		s.files.NamedStores(keyStores(), s.scope.Dir, text)
	}
}

// near learns a file that is read or attached, and those around it.
func (s *secrets) near(path string) {
	s.files.Near(s.scope.Dir, path)
	s.files.NamedStores(keyStores(), s.scope.Dir, paths.Resolve(path))
}

// learnOwnSecrets learns the environment, and the keys that `belay login` keeps in files.
// It leaves the keyring alone, which may ask the user.
func learnOwnSecrets(settings config.Settings) {
	redact.LearnEnviron(os.Environ())
	entries, _ := os.ReadDir(settings.Secrets.Dir) // there may be none
	for _, entry := range entries {
		stored, _ := paths.ReadRegular(filepath.Join(settings.Secrets.Dir, entry.Name()), 1<<20)
		if !strings.ContainsAny(string(stored), " {") { // else it is in the keyring, or a login that its server's client learns
			redact.Secret(string(stored))
		}
	}
}

// withParents returns the folders, and those above each up to the top of its repository.
func withParents(folders []string) (all []string) {
	for _, folder := range folders {
		all = append(all, project.Folders(folder)...)
	}
	return all
}

// refuseMasks stops a call that would use a mask as if it were the secret. The tools that
// change files deal with masks themselves.
func refuseMasks(call session.ToolCall, action tool.Action) error {
	mask := redact.FindMask(call.Input)
	onlyReads := !slices.ContainsFunc(action.Needs, func(n tool.Need) bool { return n.Access != tool.Read && n.Access != tool.Query })
	if mask == "" || call.Direct || coding.RestoresMasks(call.Name) || onlyReads && call.Name != coding.ShellTool {
		return nil
	}
	return fmt.Errorf("the call did not run: %s is a mask that you see in the place of a secret, and the call would get the mask, not the secret. "+
		"Have the program read the variable or the file itself, change such a file with the tools for editing, or ask the user", mask)
}

// explainMasks tells the model what masks are, once it has met one.
func explainMasks(tx *journal.Tx) {
	if tx.HasMasks() {
		recordFact(tx, session.Fact{Topic: "secrets", Text: "belay shows you [redacted:NAME.tag] in the place of a secret. " +
			"Files and programs have the real value, so there is nothing to mend. When you edit or rewrite a file, keep its masks as they are, " +
			"and the real values stay. A mask works in no other file, and in no command."})
	}
}
