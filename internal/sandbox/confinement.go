package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/sandbox/confine"
	"github.com/belay/belay/tool"
)

// A Command describes what is to be confined.
type Command struct {
	Policy permission.Policy
	Script permission.Script
	// ReadOnly is set if it may write nowhere but in its temporary folder.
	ReadOnly bool
	// Endless is set for a server or a watcher, beside which the user goes on working.
	Endless bool
	// Consented are the needs that the user has approved for it.
	Consented []tool.Need
}

// A Confinement is a command's profile, with what the user must be asked first.
type Confinement struct {
	confine.Profile
	// Needs are for what this system's sandbox leaves open, and for what git must be let through to.
	Needs []tool.Need
	// Denied is a path that a rule denies, and that this system's sandbox cannot protect.
	Denied string
	// MustLeave is a denied path that the command's git would change. It would stop half way in the sandbox.
	MustLeave string

	command Command
	// caches get copies, whose changes are kept in store.
	caches []cache
	store  string
	// variables add to the command's environment.
	variables []string
	// programs, if set, is a folder whose programs replace the system's.
	programs string
	// watched are the protected paths that no mount guards.
	watched []string
	tips    refTips
	// secrets are the project's hidden files, and unseen the hidden paths that the command names.
	secrets, unseen []string
	// mounted has the objects that git's index holds for the tracked files that are read-only.
	mounted index
	// signs is set if git would need the user's key.
	signs bool
}

// Confinement works out how to confine a command. It may fail with [ErrTooLarge].
func (s *Session) Confinement(ctx context.Context, c Command) (Confinement, error) {
	b := s.newBuilder(ctx, c)
	b.allowAccess()
	if err := b.findProtected(ctx); err != nil {
		return Confinement{}, err
	}
	b.openForGit(ctx)
	b.enforceProtected()
	err := b.excludeHidden()
	b.hideHome()
	if err := errors.Join(err, b.showHome()); err != nil {
		return Confinement{}, err
	}
	named := b.Policy.NamedOutside(ctx, b.Script)
	b.judgeNamedPaths(named)
	b.askAboutGaps(named)
	if b.system == paths.MacOS {
		b.adaptToSeatbelt()
		if err := b.replaceMktemp(); err != nil {
			return Confinement{}, err
		}
	}
	b.chooseTmpdir()
	b.noteTips(ctx)
	if len(b.result.Hidden)+len(b.result.ReadOnly)+len(b.result.watched) > maxProtected {
		return Confinement{}, ErrTooLarge
	}
	return b.result, ctx.Err()
}

// A builder works out one confinement.
type builder struct {
	Command
	session  *Session
	settings config.Sandbox
	support  confine.Support
	system   paths.System
	// tops are the session's folders, or the work trees that hold them.
	tops         []string
	repositories []repository
	git          []gitSettings
	gitUse       permission.GitUse

	// changeable are the folders in which this command, or an earlier one, could make a link.
	changeable []string
	protected  []protected
	tracked    index
	result     Confinement
}

func (s *Session) newBuilder(ctx context.Context, c Command) *builder {
	b := &builder{Command: c, session: s, settings: s.opts.Settings(), support: confine.Proven(), system: paths.ThisSystem, tracked: index{}}
	for _, root := range c.Policy.Roots {
		if repo, ok := repositoryOf(root); ok {
			b.repositories = append(b.repositories, repo)
		}
		b.git = append(b.git, s.facts.gitOf(root).readSettings(ctx))
	}
	for _, root := range c.Policy.AllRoots() {
		b.tops = append(b.tops, Top(root))
	}
	b.Consented = slices.Clone(c.Consented)
	for _, path := range b.settings.Read {
		b.Consented = append(b.Consented, tool.Need{Access: tool.Read, Target: b.fromSettings(path)})
	}
	b.result.command, b.result.Masked = c, b.support.Masks
	b.gitUse = c.Script.Git(b.git[0].aliases)
	b.result.signs, b.result.mounted = b.git[0].signs && b.gitUse.Signs, index{}
	return b
}

// Top returns the top of the work tree that holds dir, or else dir.
func Top(dir string) string {
	if repo, ok := repositoryOf(dir); ok {
		return repo.top()
	}
	return dir
}

// fromSettings returns the real path for an entry of sandbox.read or sandbox.write.
func (b *builder) fromSettings(entry string) string {
	path, links := paths.Trace(paths.From(b.Policy.Roots[0], strings.TrimSuffix(entry, "/**")))
	b.result.Links = append(b.result.Links, links...)
	for _, w := range b.Policy.Worktrees {
		path = w.Move(path)
	}
	return path
}

// allowAccess sets what the command may write to and connect to.
func (b *builder) allowAccess() {
	dirs := slices.Clone(b.Policy.Roots)
	for _, entry := range b.settings.Write {
		if dir := b.fromSettings(entry); !b.exposesParentFiles(dir) {
			dirs = append(dirs, dir)
		}
	}
	_, inWorktree := b.Policy.Worktree()
	for _, repo := range b.repositories {
		if b.consents(permission.CheckOut, repo.top()) {
			dirs = append(dirs, repo.top())
		}
		switch {
		case repo.common == "":
		case inWorktree:
			dirs = append(dirs, repo.forCommits()...)
		default:
			dirs = append(dirs, repo.common)
		}
	}
	b.changeable = slices.Concat(dirs, b.tops)
	if b.ReadOnly {
		return
	}
	b.result.Writable = dirs
	if b.settings.Network == config.NetworkAll {
		b.result.Network = confine.AllNetworks
	} else if b.result.Masked {
		b.result.Network = confine.Loopback
	}
}

// exposesParentFiles reports whether write access to dir would let a session in a worktree change the
// files that it has a copy of.
func (b *builder) exposesParentFiles(dir string) bool {
	return b.Policy.BelongsToParent(dir) || slices.ContainsFunc(b.Policy.ReadOnlyFolders(), func(folder string) bool { return paths.Within(dir, folder) })
}

func (b *builder) isWritable(path string) bool {
	_, within := paths.Containing(b.result.Writable, path)
	return within
}

func (b *builder) consents(access tool.Access, target string) bool {
	return slices.Contains(b.Consented, tool.Need{Access: access, Target: target})
}

// consentsBelow reports whether the user has approved a path at or below this one. Approval to write
// includes reading.
func (b *builder) consentsBelow(access tool.Access, path string) bool {
	return slices.ContainsFunc(b.Consented, func(need tool.Need) bool {
		return (need.Access == access || need.Access == tool.Write) && paths.Within(path, need.Target)
	})
}

func (b *builder) need(access tool.Access, target string) {
	if need := (tool.Need{Access: access, Target: target}); !slices.Contains(b.result.Needs, need) {
		b.result.Needs = append(b.result.Needs, need)
	}
}

// judgeNamedPaths looks at the paths outside the project that the command names. It shows those that the
// model may read anyway, and notes the others for the model.
func (b *builder) judgeNamedPaths(named []tool.Need) {
	const mostPaths = 200 // a wide glob has thousands
	for _, need := range named[:min(len(named), mostPaths)] {
		switch {
		case b.isVisible(need.Target):
		case !paths.Exists(need.Target):
			if _, inTemp := paths.Containing(sharedTemp, need.Target); !inTemp { // a write there may succeed, and reach only a copy
				b.result.unseen = append(b.result.unseen, need.Target)
			}
		case b.Policy.Judge(tool.Need{Access: tool.Read, Target: need.Target}).Free():
			b.result.Shown = append(b.result.Shown, need.Target)
		default:
			b.result.unseen = append(b.result.unseen, need.Target)
		}
	}
}

// askAboutGaps has the user asked about a command that plainly does what this system's sandbox cannot prevent.
func (b *builder) askAboutGaps(named []tool.Need) {
	changesModes, namesAll := b.Script.ChangesModes()
	leaves := slices.ContainsFunc(named, func(need tool.Need) bool { return paths.Exists(need.Target) && !b.isWritable(need.Target) })
	if changesModes && !b.support.Masks && (leaves || !namesAll) {
		b.need(permission.Unprotected, "it may change the mode of a file outside the project, which this system's sandbox cannot prevent")
	}
	if !b.support.Signals && slices.ContainsFunc([]string{"kill", "pkill", "killall", "fuser"}, b.Script.Runs) {
		b.need(permission.Unprotected, "it may stop one of your processes, which the sandbox cannot prevent before Linux 6.12")
	}
}

// isVisible reports whether the command finds the user's own file at a path, or a copy of it.
func (b *builder) isVisible(path string) bool {
	depth := func(folders []string) (deepest int) {
		for _, folder := range folders {
			if paths.Within(folder, path) {
				deepest = max(deepest, len(folder))
			}
		}
		return deepest
	}
	hidden, shown := slices.Clone(b.result.Hidden), slices.Clone(b.result.Shown)
	for _, m := range b.result.Mounts {
		if m.Writable {
			hidden = append(hidden, m.At)
		} else {
			shown = append(shown, m.At)
		}
	}
	for _, c := range b.result.caches {
		if c.copied {
			shown = append(shown, c.path)
		} else {
			hidden = append(hidden, c.path)
		}
	}
	return depth(hidden) == 0 || depth(shown) > depth(hidden)
}
