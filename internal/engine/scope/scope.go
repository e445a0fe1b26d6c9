// Package scope owns what a session works within: its folder, environment, servers,
// grants and budget, and its user. A subagent gets a [Scope.Child], and is
// otherwise a plain session.
package scope

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/server"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/environment"
	"github.com/belay/belay/internal/consent"
	"github.com/belay/belay/internal/conversation"
	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/loginpath"
)

// Options describe the scope of a session that a user has opened.
type Options struct {
	Dirs config.Dirs
	Dir  string
	// Worktree is zero unless the session works in a copy of Dir.
	Worktree permission.Worktree
	// Journal holds the grants, the mode and what was spent, and User is its frontend.
	Journal *journal.Journal
	User    *frontend.Slot
	// Mode, if set, replaces the settings' as the one that sessions start in.
	Mode permission.Mode
	// Override and Reserved are those of [environment.Options].
	Override func(config.Settings) config.Settings
	Reserved []string
	// Embedded are a program's own MCP servers.
	Embedded map[string]*server.MCPServer
	// Sample answers a server's request to use the model.
	Sample func(context.Context, mcp.Sample) (mcp.Sampled, error)
}

// A Scope is safe for concurrent use.
type Scope struct {
	Dirs config.Dirs
	// Dir is where the session works. UserDir is the user's own folder, whose settings and grants apply.
	// They differ in a worktree.
	Dir, UserDir string
	Env          *environment.Environment
	Servers      *Servers
	Grants       *consent.Grants
	User         *frontend.Slot

	worktree permission.Worktree // that of the user's session
	root     *journal.Journal
	moreDirs *atomic.Pointer[[]string]
	parents  []parent // the outermost first
}

// New returns a scope that has read no file and started no server. It must be closed.
func New(opts Options) *Scope {
	s := &Scope{Dirs: opts.Dirs, Dir: opts.Dir, User: opts.User, UserDir: opts.Dir, worktree: opts.Worktree, root: opts.Journal, moreDirs: new(atomic.Pointer[[]string])}
	s.Dir = s.intoWorktree(opts.Dir)
	environment.DistrustProjects(opts.Dir, s.Dir)
	s.SetMoreDirs(nil)
	s.Env = environment.New(environment.Options{
		Dirs: opts.Dirs, Dir: opts.Dir, Override: opts.Override, Reserved: opts.Reserved, Discovered: s.notifyChanged,
	})
	s.Grants = consent.NewGrants(opts.Journal, s.Env, opts.Mode, opts.Dirs.State, opts.Dir)
	s.Servers = newServers(s.Env, Source{Dir: s.Dir, State: opts.Dirs.State, Embedded: opts.Embedded, Move: s.intoWorktree, Variables: s.CodeVariables()}, mcp.Options{
		Dir: s.Dir, MoreDirs: s.MoreDirs, Dirs: opts.Dirs, Warn: s.root.Warn, Changed: s.User.NotifyChanged, Sample: opts.Sample,
		Timing: func() config.Tasks { return s.Settings().Tasks },
	})
	return s
}

// Close stops the servers and the watching of files. A child's are not its own to stop.
func (s *Scope) Close(ctx context.Context) {
	if s.Depth() == 0 {
		s.Servers.close(ctx)
		s.Env.Close()
	}
}

// Settings returns the settings as they are now.
func (s *Scope) Settings() config.Settings { return s.Env.Current().Settings }

// Hooks returns the hooks that apply. A subagent has no start and no turns that a user would notice.
func (s *Scope) Hooks() config.Hooks {
	hooks := s.Settings().Hooks
	if s.Depth() > 0 {
		hooks.SessionStart, hooks.Prompt, hooks.TurnEnd = nil, nil, nil
	}
	return hooks
}

// Untrusted returns the settings files to ask the user about. A subagent leaves that to its parent.
func (s *Scope) Untrusted() []config.ProjectFile {
	if s.Depth() > 0 {
		return nil
	}
	return s.Env.Current().Untrusted
}

// MoreDirs returns the further folders that count as part of the project.
// In a worktree there are none.
func (s *Scope) MoreDirs() []string {
	if s.InWorktree() {
		return nil
	}
	return *s.moreDirs.Load()
}

// Folders returns the folders that the session works in, without links. The first is its own.
func (s *Scope) Folders() []string {
	folders := []string{paths.Resolve(s.Dir)}
	for _, dir := range s.MoreDirs() {
		folders = append(folders, paths.Resolve(dir))
	}
	return folders
}

// SetMoreDirs replaces them.
func (s *Scope) SetMoreDirs(dirs []string) {
	environment.DistrustProjects(dirs...)
	s.moreDirs.Store(&dirs)
}

// DistrustSandboxed keeps belay from running programs in the folders that the next call's sandbox may write.
// That adds a worktree, or the home folder if the session works there.
func (s *Scope) DistrustSandboxed() {
	if s.Mode() == permission.ModeAuto {
		loginpath.Distrust(s.Folders()...)
	}
}

// Reload reads the files again, tells the user what is wrong with them, and updates
// the servers.
func (s *Scope) Reload() {
	problems, changed := s.Env.Load()
	for _, problem := range problems {
		s.root.Warn(problem)
	}
	if changed {
		s.Servers.Sync()
		s.Servers.Start()
	}
	s.notifyChanged()
}

func (s *Scope) notifyChanged() {
	s.root.Update((*journal.Tx).Wake)
	s.User.NotifyChanged()
}

// Policy returns what is allowed now. The session may also read its own folder in the store.
func (s *Scope) Policy(ownFolder string) permission.Policy {
	env := s.Env.Current()
	p := permission.Policy{
		Roots: []string{paths.Resolve(s.UserDir)},
		Own:   []string{paths.Resolve(s.Dirs.Config), paths.Resolve(s.Dirs.File()), paths.Resolve(s.Dirs.State)},
		Deny:  env.Settings.Permissions.Deny,
		Ask:   env.Settings.Permissions.Ask,
	}
	for _, dir := range *s.moreDirs.Load() {
		p.Roots = append(p.Roots, paths.Resolve(dir))
	}
	for _, skill := range env.Files.Skills {
		if !skill.InProject {
			p.Readable = append(p.Readable, paths.Resolve(filepath.Dir(skill.Path)))
		}
	}
	p.Readable = append(p.Readable, paths.Resolve(ownFolder))
	for _, outer := range s.parents { // a subagent's job may name a file of its parent's
		p.Readable = append(p.Readable, paths.Resolve(filepath.Join(filepath.Dir(ownFolder), outer.journal.Log().Info().ID)))
	}
	p.Mode, p.Allow = s.Mode(), append(permission.ParseGrants(append(s.Grants.List(), s.Grants.InProject()...)), env.Settings.Permissions.Allow...)
	p.Allow = append(p.Allow, env.Settings.Sandbox.Rules()...)
	for _, w := range s.worktrees() {
		p = p.In(w)
	}
	if dir := paths.Resolve(s.Dir); dir != p.Roots[0] { // the user's session has moved since this one began
		p.Roots = slices.Insert(p.Roots, 0, dir)
	}
	return p
}

// Budget returns what the user's session may cost and has cost, with all its subagents.
func (s *Scope) Budget() conversation.Budget {
	usual := s.Settings().Limits.Cost
	return journal.Get(s.root, func(tx *journal.Tx) conversation.Budget {
		return conversation.Budget{Limit: cmp.Or(tx.State.Budget, usual), Spent: tx.State.Spent, IsOwn: tx.State.Budget > 0}
	})
}

// IsUnattended reports whether a script has sent the last prompt.
func (s *Scope) IsUnattended() bool {
	return journal.Get(s.root, func(tx *journal.Tx) bool { return tx.State.Work.Unattended })
}

// HasAnswered reports whether a provider has replied in this journal, or in the user's.
func (s *Scope) HasAnswered(own *journal.Journal, provider string) bool {
	answered := func(tx *journal.Tx) bool { return tx.State.Answered[provider] }
	return journal.Get(own, answered) || journal.Get(s.root, answered)
}

// WarnOnce tells the user of something, once for all the sessions of the scope.
func (s *Scope) WarnOnce(text string) { s.root.WarnOnce(text) }

// TellOfUnused tells the user what belay cannot honour of other agents' files, unless a session has done so before.
func (s *Scope) TellOfUnused() {
	const most = 20
	unused := s.Env.NewlyUnused(s.IsUnattended())
	if len(unused) > most {
		unused = append(unused[:most], fmt.Sprintf("There are %d more.", len(unused)-most))
	}
	if len(unused) > 0 {
		s.root.Warn("Not all that is set up for other agents holds in belay. This is said once; `belay doctor` lists it again.\n\n- " + strings.Join(unused, "\n- "))
	}
}

// ReadOnly reports whether the work is for a command or a subagent that may change nothing. A subagent
// goes by the turn that started it, however long it runs.
func (s *Scope) ReadOnly() bool {
	if slices.ContainsFunc(s.parents, func(outer parent) bool { return outer.ReadOnly }) {
		return true
	}
	return journal.Get(s.root, func(tx *journal.Tx) bool {
		if len(s.parents) > 0 {
			if call := tx.State.Call(s.parents[0].call); call != nil {
				return call.ReadOnly
			}
		}
		return tx.State.ReadOnly
	})
}

// Mode returns the mode that calls are judged by.
func (s *Scope) Mode() permission.Mode {
	if s.ReadOnly() {
		return permission.ModePlan
	}
	return s.Grants.Mode()
}
