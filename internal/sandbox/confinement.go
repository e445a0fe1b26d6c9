package sandbox

import (
	"context"
	"os"
	"path/filepath"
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
	// ReadOnly is set if it may write nowhere but in Temp.
	ReadOnly bool
	// Temp is a folder of the session's own, for temporary files.
	Temp string
	// Consented are the reads and writes that the user has approved for it.
	Consented []tool.Need
}

// A Confinement is a command's profile, with what the profile cannot protect.
type Confinement struct {
	confine.Profile
	// Denied is a path that a rule denies, and Secret one that should be hidden. Each is set only if this
	// system's sandbox cannot protect it.
	Denied, Secret string
}

// credentials are the files and folders with keys, relative to the home folder.
var credentials = strings.Fields(`.ssh .gnupg .aws .azure .kube .netrc .git-credentials .pypirc .password-store .docker/config.json
	.config/gh .config/gcloud .config/git/credentials .cargo/credentials.toml .local/share/keyrings Library/Keychains`)

// Confinement works out how to confine a command. It may fail with [ErrTooLarge].
func (s *Session) Confinement(ctx context.Context, c Command) (Confinement, error) {
	found, err := s.scanner.find(ctx, c.Policy.AllRoots(), c.Policy.Search())
	if err != nil {
		return Confinement{}, err
	}
	b := builder{Command: c}
	b.result.Masked, b.result.Sockets = confine.Proven().Masks, []string{c.Temp}
	for _, root := range c.Policy.Roots {
		if repo, ok := repositoryOf(root); ok {
			b.repositories = append(b.repositories, repo)
		}
	}
	b.allowAccess(s.opts.Settings())
	for _, path := range found {
		b.protectFound(path)
	}
	b.protectRepositories()
	b.hidePrivateFiles()
	if len(b.result.Hidden)+len(b.result.ReadOnly) > maxProtected {
		return Confinement{}, ErrTooLarge
	}
	if b.result.Masked {
		b.result.Denied, b.result.Secret = "", ""
	}
	return b.result, nil
}

type builder struct {
	Command
	repositories []repository
	result       Confinement
}

// allowAccess sets what the command may write to and connect to.
func (b *builder) allowAccess(settings config.Sandbox) {
	if b.ReadOnly {
		b.result.Writable = []string{b.Temp}
		return
	}
	dirs := append(slices.Clone(b.Policy.Roots), b.Temp)
	for _, dir := range settings.Write {
		dir = paths.Resolve(paths.From(b.Policy.Roots[0], dir))
		for _, w := range b.Policy.Worktrees {
			dir = w.Move(dir)
		}
		if !b.exposesParentFiles(dir) {
			dirs = append(dirs, dir)
		}
	}
	_, inWorktree := b.Policy.Worktree()
	for _, repo := range b.repositories {
		switch {
		case repo.common == "":
		case inWorktree:
			dirs = append(dirs, repo.forCommits()...)
		default:
			dirs = append(dirs, repo.common)
		}
	}
	confine.MakeCaches(b.Policy.Roots[0])
	for _, dir := range confine.Writable(dirs, slices.Concat(b.Policy.Own, b.Policy.ReadOnlyFolders())) {
		b.result.Writable = append(b.result.Writable, paths.Resolve(dir))
	}
	if settings.Network == config.NetworkAll {
		b.result.Network = confine.AllNetworks
	} else if b.result.Masked {
		b.result.Network = confine.Loopback
	}
}

// exposesParentFiles reports whether write access to dir would let a subagent in a worktree change its
// parent's files.
func (b *builder) exposesParentFiles(dir string) bool {
	return b.Policy.BelongsToParent(dir) || slices.ContainsFunc(b.Policy.ReadOnlyFolders(), func(folder string) bool { return paths.Within(dir, folder) })
}

// consentedBelow returns the paths at or below path that the user has approved. Approval to write includes
// reading.
func (b *builder) consentedBelow(access tool.Access, path string) (allowed []string) {
	for _, need := range b.Consented {
		if (need.Access == access || need.Access == tool.Write) && paths.Within(path, need.Target) {
			allowed = append(allowed, need.Target)
		}
	}
	return allowed
}

func (b *builder) protectFound(found string) {
	protection, path := b.Policy.Protection(found), paths.Resolve(found)
	if protection.Denied && (protection.Hidden || !b.ReadOnly) {
		b.result.Denied = found
	}
	if protection.Hidden && !protection.Denied {
		tracked := slices.ContainsFunc(b.repositories, func(r repository) bool { return r.tracks(path) })
		protection.Hidden = !tracked && b.consentedBelow(tool.Read, path) == nil
	}
	if protection.Hidden && !protection.Denied && !canHoldSecret(path) {
		return
	}
	switch {
	case protection.Hidden:
		b.result.Hidden, b.result.Secret = append(b.result.Hidden, path), found
	case protection.Denied, protection.ReadOnly && b.consentedBelow(tool.Write, path) == nil:
		b.makeReadOnly(path)
	}
	if protection.Anchored || path != found {
		b.pinAbove(path)
	}
}

// canHoldSecret is false for folders and devices. A path with a secret's name may be, or link to, one that
// commands need: a Python environment, or /dev/null.
func canHoldSecret(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode()&(os.ModeDir|os.ModeDevice) == 0
}

func (b *builder) makeReadOnly(path string) {
	if !b.ReadOnly { // else all is
		b.result.ReadOnly = append(b.result.ReadOnly, path)
	}
}

func (b *builder) protectRepositories() {
	if b.ReadOnly {
		return
	}
	for _, repo := range b.repositories {
		for _, file := range repo.controlFiles() {
			if b.consentedBelow(tool.Write, file) == nil && !b.Policy.AllowsByName(tool.Write, file) {
				b.makeReadOnly(file)
				b.pinAbove(file)
			}
		}
	}
	for _, root := range b.Policy.Roots {
		b.pinAbove(filepath.Join(root, "any"))
	}
}

// hidePrivateFiles hides the user's credentials, and belay's own files except those that the model may
// read.
func (b *builder) hidePrivateFiles() {
	private := slices.Clone(b.Policy.Own)
	for _, name := range credentials {
		if path := paths.Home("~/" + name); exists(path) {
			private = append(private, paths.Resolve(path))
		}
	}
	b.result.Shown = slices.Concat(b.Policy.AllRoots(), b.Policy.Readable, []string{b.Temp})
	if w, ok := b.Policy.Worktree(); ok { // it is inside belay's folder, and git needs its root
		b.result.Shown = append(b.result.Shown, w.Root)
	}
	for _, path := range private {
		consented := b.consentedBelow(tool.Read, path)
		b.pinAbove(path)
		if slices.Contains(consented, path) || slices.Contains(b.Policy.Roots, path) || b.Policy.AllowsByName(tool.Read, path) {
			continue
		}
		b.result.Hidden, b.result.Shown = append(b.result.Hidden, path), slices.Concat(b.result.Shown, consented, b.Policy.ReadableBelow(path))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// pinAbove keeps a command from moving a protected path by renaming a folder above it.
func (b *builder) pinAbove(path string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, movable := paths.Containing(b.result.Writable, filepath.Dir(dir)); movable && !slices.Contains(b.result.Pinned, dir) {
			b.result.Pinned = append(b.result.Pinned, dir)
		}
	}
}
