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
	// ReadOnly is set if it may only look.
	ReadOnly bool
	// Temp is a folder of the session's own, for temporary files.
	Temp string
	// Consented are the reads and writes that the user has allowed it.
	Consented []tool.Need
}

// A Plan is how a command is confined.
type Plan struct {
	confine.Plan
	// Denied and Secret are a path each that this system's sandbox cannot protect, or empty.
	Denied, Secret string
}

// credentials are the files and folders with keys, relative to the home folder.
var credentials = strings.Fields(`.ssh .gnupg .aws .azure .kube .netrc .git-credentials .pypirc .password-store .docker/config.json
	.config/gh .config/gcloud .config/git/credentials .cargo/credentials.toml .local/share/keyrings Library/Keychains`)

// Plan works out a command's confinement. It may fail with [ErrTooLarge].
func (s *Session) Plan(ctx context.Context, c Command) (Plan, error) {
	found, err := s.scanner.find(ctx, c.Policy.AllRoots(), c.Policy.Search())
	if err != nil {
		return Plan{}, err
	}
	p := planner{Command: c}
	p.plan.Masked, p.plan.Sockets = confine.Proven().Masks, []string{c.Temp}
	for _, root := range c.Policy.Roots {
		if repo, ok := repositoryOf(root); ok {
			p.repositories = append(p.repositories, repo)
		}
	}
	p.open(s.opts.Settings())
	for _, path := range found {
		p.protectFound(path)
	}
	p.protectRepositories()
	p.hideOwn()
	if len(p.plan.Hidden)+len(p.plan.ReadOnly) > maxProtected {
		return Plan{}, ErrTooLarge
	}
	if p.plan.Masked {
		p.plan.Denied, p.plan.Secret = "", ""
	}
	return p.plan, nil
}

type planner struct {
	Command
	repositories []repository
	plan         Plan
}

// open says what the command may write to and connect to.
func (p *planner) open(settings config.Sandbox) {
	if p.ReadOnly {
		p.plan.Writable = []string{p.Temp}
		return
	}
	dirs := append(slices.Clone(p.Policy.Roots), p.Temp)
	for _, dir := range settings.Write {
		dir = paths.Resolve(paths.From(p.Policy.Roots[0], dir))
		for _, w := range p.Policy.Worktrees {
			dir = w.Move(dir)
		}
		if !p.opensParents(dir) {
			dirs = append(dirs, dir)
		}
	}
	_, inWorktree := p.Policy.Worktree()
	for _, repo := range p.repositories {
		switch {
		case repo.common == "":
		case inWorktree:
			dirs = append(dirs, repo.forCommits()...)
		default:
			dirs = append(dirs, repo.common)
		}
	}
	confine.MakeCaches(p.Policy.Roots[0])
	for _, dir := range confine.Writable(dirs, slices.Concat(p.Policy.Own, p.Policy.ReadOnlyFolders())) {
		p.plan.Writable = append(p.plan.Writable, paths.Resolve(dir))
	}
	if settings.Network == config.NetworkAll {
		p.plan.Network = confine.AllNetworks
	} else if p.plan.Masked {
		p.plan.Network = confine.Loopback
	}
}

// opensParents reports whether leave to write in dir would let a subagent in a worktree
// change its parent's files.
func (p *planner) opensParents(dir string) bool {
	return p.Policy.BelongsToParent(dir) || slices.ContainsFunc(p.Policy.ReadOnlyFolders(), func(folder string) bool { return paths.Within(dir, folder) })
}

// consentedBelow returns what the user has allowed at a path or below it. Leave to
// write is leave to read.
func (p *planner) consentedBelow(access tool.Access, path string) (allowed []string) {
	for _, need := range p.Consented {
		if (need.Access == access || need.Access == tool.Write) && paths.Within(path, need.Target) {
			allowed = append(allowed, need.Target)
		}
	}
	return allowed
}

func (p *planner) protectFound(found string) {
	protection, path := p.Policy.Protection(found), paths.Resolve(found)
	if protection.Denied && (protection.Hidden || !p.ReadOnly) {
		p.plan.Denied = found
	}
	if protection.Hidden && !protection.Denied {
		tracked := slices.ContainsFunc(p.repositories, func(r repository) bool { return r.tracks(path) })
		protection.Hidden = !tracked && p.consentedBelow(tool.Read, path) == nil
	}
	if protection.Hidden && !protection.Denied && !canHoldSecret(path) {
		return
	}
	switch {
	case protection.Hidden:
		p.plan.Hidden, p.plan.Secret = append(p.plan.Hidden, path), found
	case protection.Denied, protection.ReadOnly && p.consentedBelow(tool.Write, path) == nil:
		p.makeReadOnly(path)
	}
	if protection.Anchored || path != found {
		p.pinAbove(path)
	}
}

// canHoldSecret is false for what a link of a secret's name may lead to, and commands
// need: a Python environment, or /dev/null.
func canHoldSecret(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode()&(os.ModeDir|os.ModeDevice) == 0
}

func (p *planner) makeReadOnly(path string) {
	if !p.ReadOnly { // else all is
		p.plan.ReadOnly = append(p.plan.ReadOnly, path)
	}
}

func (p *planner) protectRepositories() {
	if p.ReadOnly {
		return
	}
	for _, repo := range p.repositories {
		for _, file := range repo.controls() {
			if p.consentedBelow(tool.Write, file) == nil && !p.Policy.AllowsByName(tool.Write, file) {
				p.makeReadOnly(file)
				p.pinAbove(file)
			}
		}
	}
	for _, root := range p.Policy.Roots {
		p.pinAbove(filepath.Join(root, "any"))
	}
}

// hideOwn hides the user's keys, and belay's files but for those that the model may read.
func (p *planner) hideOwn() {
	private := slices.Clone(p.Policy.Own)
	for _, name := range credentials {
		if path := paths.Home("~/" + name); exists(path) {
			private = append(private, paths.Resolve(path))
		}
	}
	p.plan.Shown = slices.Concat(p.Policy.AllRoots(), p.Policy.Readable, []string{p.Temp})
	if w, ok := p.Policy.Worktree(); ok { // it lies in belay's folder, and git needs its top
		p.plan.Shown = append(p.plan.Shown, w.Root)
	}
	for _, path := range private {
		consented := p.consentedBelow(tool.Read, path)
		p.pinAbove(path)
		if slices.Contains(consented, path) || slices.Contains(p.Policy.Roots, path) || p.Policy.AllowsByName(tool.Read, path) {
			continue
		}
		p.plan.Hidden, p.plan.Shown = append(p.plan.Hidden, path), slices.Concat(p.plan.Shown, consented, p.Policy.ReadableBelow(path))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// pinAbove keeps a command from moving a protected path by renaming a folder above it.
func (p *planner) pinAbove(path string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, movable := paths.Holder(p.plan.Writable, filepath.Dir(dir)); movable && !slices.Contains(p.plan.Pinned, dir) {
			p.plan.Pinned = append(p.plan.Pinned, dir)
		}
	}
}
