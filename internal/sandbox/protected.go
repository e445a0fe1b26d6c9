package sandbox

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/process/runner/launcher"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/tool"
)

// A protected path is one in the project that a command must not change.
type protected struct {
	path string
	// hidden is set if the command must not read it either, and denied if a rule says so.
	hidden, denied bool
	// watched is set if the path gets no mount: it does not exist, or git may have to replace it.
	// A change to it is found afterwards.
	watched bool
	// shown are the files that git may still read in a hidden folder.
	shown []string
}

// findProtected lists the secrets, the denied paths, and the files that decide what runs later.
func (b *builder) findProtected(ctx context.Context) error {
	search := b.Policy.Search()
	// A command such as ls or cat cannot come upon a new secret, since the user is asked about one that it names.
	found, err := b.session.facts.scanner.find(ctx, b.tops, search, b.Script.ReadsOnlyNamed() && len(search.Names) == 0)
	if err != nil {
		return err
	}
	for _, path := range found {
		b.addFound(path)
	}
	if !b.ReadOnly {
		b.addControlFiles(search)
	}
	for _, repo := range b.repositories {
		var wanted []string
		for _, p := range b.protected {
			if repo.hasInWorkTree(p.path) && !p.watched {
				wanted = append(wanted, p.path)
			}
		}
		if len(wanted) > maxProtected {
			return ErrTooLarge
		}
		if wanted != nil {
			tracked, err := readIndex(ctx, &b.session.facts.gitOf(repo.top()).index, repo, wanted)
			if err != nil {
				return err
			}
			maps.Copy(b.tracked, tracked)
		}
	}
	for i, p := range b.protected {
		b.protected[i].hidden = p.hidden && (p.denied || b.mustHide(p.path))
	}
	return nil
}

func (b *builder) addFound(found string) {
	protection, path := b.Policy.Protection(found), paths.Resolve(found)
	if protection.Anchored || path != found {
		b.pinAbove(path)
	}
	switch {
	case protection.Denied:
		b.protected = append(b.protected, protected{path: path, hidden: protection.Hidden, denied: true})
	case protection.Asked:
		if !b.consentsBelow(tool.Write, path) {
			b.protected = append(b.protected, protected{path: path, hidden: protection.Hidden && !b.consentsBelow(tool.Read, path), denied: true})
		}
	case protection.Hidden && !canHoldSecret(path), !protection.ReadOnly, b.consentsBelow(tool.Write, path):
		return
	default:
		b.protected = append(b.protected, protected{path: path, hidden: protection.Hidden})
		if filepath.Base(filepath.Dir(path)) == ".claude" { // its deny rules would go with it
			b.pinAbove(path)
		}
	}
	if path != found { // a mount protects where a link leads, and not the link
		b.protected = append(b.protected, protected{path: found, watched: true})
	}
}

// canHoldSecret is false for folders and devices. A path with a secret's name may be, or link to, one that
// commands need: a Python environment, or /dev/null.
func canHoldSecret(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Mode()&(os.ModeDir|os.ModeDevice) == 0
}

// mustHide reports whether a file with the name of a .env file must be hidden from this command.
func (b *builder) mustHide(path string) bool {
	opensAll := slices.ContainsFunc(b.Consented, func(need tool.Need) bool { return need.Access == permission.ReadEnvFiles })
	if opensAll || b.consentsBelow(tool.Read, path) || b.tracked.hasContent(path) {
		return false
	}
	if filepath.Base(path) == ".envrc" { // it is a script, which mostly selects a toolchain
		text, err := paths.ReadRegular(path, 1<<20)
		return err != nil || redact.WithoutSecrets(string(text)) != string(text)
	}
	return true
}

// addControlFiles adds what makes git, belay, direnv or an editor run a program, also where that does
// not exist yet.
func (b *builder) addControlFiles(search permission.Search) {
	files := hooksIn(b.git, b.Policy.Roots)
	for _, settings := range b.git {
		files = append(files, settings.files...)
	}
	for _, repo := range b.repositories {
		files = append(files, repo.controlFiles()...)
	}
	files = append(files, launcher.Self())
	for _, root := range paths.Outermost(b.Policy.Roots) {
		b.pinAbove(filepath.Join(root, "any"))
	}
	var creatable []string
	for _, root := range b.Policy.Roots {
		for _, name := range append([]string{".git", ".envrc", ".belay", ".mcp.json"}, permission.EditorTasks...) {
			creatable = append(creatable, filepath.Join(root, name))
		}
	}
	for _, pattern := range search.Globs {
		if !strings.ContainsAny(pattern, `*?[{\`) {
			creatable = append(creatable, filepath.FromSlash(pattern))
		}
	}
	files = append(files, slices.DeleteFunc(creatable, paths.Exists)...)
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		path := paths.Resolve(file)
		if !b.isWritable(path) || b.consentsBelow(tool.Write, path) || b.Policy.AllowsByName(tool.Write, path) {
			continue
		}
		exists := paths.Exists(path)
		b.protected = append(b.protected, protected{path: path, watched: !exists, denied: !exists && b.Policy.Protection(path).Denied})
		if exists {
			b.pinAbove(path)
		}
	}
}

// enforceProtected has each protected path guarded by the best means that this system has.
func (b *builder) enforceProtected() {
	for _, p := range b.protected {
		for file, object := range b.tracked {
			if !p.watched && b.result.Masked && !b.ReadOnly && strings.HasPrefix(file, p.path) && paths.Within(p.path, file) {
				b.result.mounted[file] = object
			}
		}
		switch {
		case p.hidden:
			b.hideProtected(p)
		case !b.isWritable(p.path):
		case b.result.Masked && !p.watched:
			b.result.ReadOnly = append(b.result.ReadOnly, p.path)
		case p.denied && !p.watched:
			b.result.Denied = p.path
		default:
			b.result.watched = append(b.result.watched, p.path)
		}
	}
}

func (b *builder) hideProtected(p protected) {
	if !b.result.Masked && b.isWritable(p.path) {
		if p.denied {
			b.result.Denied = p.path
		} else {
			b.need(permission.ReadEnvFiles, b.tops[0])
		}
		return
	}
	b.result.Hidden = append(b.result.Hidden, p.path)
	switch {
	case !p.denied:
		b.result.secrets = append(b.result.secrets, p.path)
	case p.shown != nil:
		b.result.Shown, b.result.ReadOnly = append(b.result.Shown, p.shown...), append(b.result.ReadOnly, p.path)
	case b.tracked[p.path] == "" && b.tracked.tracks(p.path):
		b.result.Closed = append(b.result.Closed, p.path)
	}
}

// pinAbove keeps a command from moving a protected path by renaming a folder above it.
func (b *builder) pinAbove(path string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if b.isWritable(filepath.Dir(dir)) && !slices.Contains(b.result.Pinned, dir) {
			b.result.Pinned = append(b.result.Pinned, dir)
		}
	}
}
