package sandbox

import (
	"bytes"
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/undo/checkpoint"
)

// gitFacts keeps what git has said of one of a session's folders.
type gitFacts struct {
	dir      string
	settings memo[gitSettings]
	// index is for the start of a command, and indexAfter for its end.
	index, indexAfter memo[index]
	tips              memo[[]string]
}

// gitSettings is what the sandbox needs of git's settings.
type gitSettings struct {
	// files are those that hold the settings, and named the others that git reads because of them.
	files, named []string
	// hooks is the folder of core.hooksPath, if that is set.
	hooks string
	// excludes is the user's own ignore file.
	excludes string
	aliases  map[string]string
	signs    bool
}

// pathSettings name files without which git would work differently, and not say so.
var pathSettings = strings.Fields("core.excludesfile core.attributesfile commit.template init.templatedir blame.ignorerevsfile mailmap.file")

func (g *gitFacts) readSettings(ctx context.Context) gitSettings {
	repo, found := repositoryOf(g.dir)
	top := g.dir
	if found {
		top = repo.top()
	}
	// Without git, or with settings that it cannot read, there is nothing to show or to protect.
	settings, _ := g.settings.get(repo.own, func() (s gitSettings, read []string, err error) {
		s.aliases, s.excludes = map[string]string{}, inHome(".config/git/ignore")
		listed, _ := git.Repo{Dir: top}.Run(ctx, "config", "--list", "--show-origin", "-z")
		fields := git.Fields(listed)
		for i := 0; i+1 < len(fields); i += 2 {
			if file, isFile := strings.CutPrefix(fields[i], "file:"); isFile {
				s.add(top, file, fields[i+1])
			}
		}
		return s, append([]string{inHome(".gitconfig"), inHome(".config/git/config")}, s.files...), ctx.Err()
	})
	return settings
}

func (s *gitSettings) add(top, file, entry string) {
	if file = filepath.Clean(paths.From(top, file)); !slices.Contains(s.files, file) {
		s.files = append(s.files, file)
	}
	name, value, hasValue := strings.Cut(entry, "\n")
	switch {
	case name == "commit.gpgsign":
		s.signs = !hasValue || slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
	case value == "":
	case name == "core.hookspath":
		s.hooks = filepath.Clean(paths.From(top, value))
		if filepath.Base(s.hooks) == "_" { // husky's hooks only call the scripts in the folder above
			s.hooks = filepath.Dir(s.hooks)
		}
	case strings.HasPrefix(name, "alias."):
		s.aliases[strings.TrimPrefix(name, "alias.")] = value
	case slices.Contains(pathSettings, name):
		s.named = append(s.named, paths.From(top, value))
		if name == "core.excludesfile" {
			s.excludes = paths.From(top, value)
		}
	}
}

// An index has the object of each tracked file, by its absolute path.
type index map[string]checkpoint.Hash

// readIndex returns what git tracks at and below these paths.
func readIndex(ctx context.Context, kept *memo[index], repo repository, wanted []string) (index, error) {
	return kept.get(strings.Join(wanted, "\x00"), func() (index, []string, error) {
		listed, _ := git.Repo{Dir: repo.top()}.Run(ctx, append([]string{"ls-files", "--stage", "-z", "--"}, wanted...)...) // then it tracks nothing
		tracked := index{}
		for _, entry := range git.Fields(listed) {
			head, name, _ := strings.Cut(entry, "\t")
			if fields := strings.Fields(head); len(fields) == 3 {
				object, _ := hex.DecodeString(fields[1]) // then it matches no content
				tracked[filepath.Join(repo.top(), name)] = checkpoint.Hash(object)
			}
		}
		return tracked, []string{filepath.Join(repo.own, "index")}, ctx.Err()
	})
}

// tracks reports whether git tracks a file at or below path.
func (x index) tracks(path string) bool {
	for tracked := range x {
		if strings.HasPrefix(tracked, path) && paths.Within(path, tracked) {
			return true
		}
	}
	return false
}

// hasContent reports whether git has exactly this file's content. Such a file is no secret, since git
// shows it to anyone.
func (x index) hasContent(path string) bool {
	if x[path] == "" {
		return false
	}
	content, err := paths.ReadRegular(path, 1<<20)
	same, _ := checkpoint.MatchBlob(bytes.NewReader(content), "", x[path])
	return err == nil && same
}

// unchangedBelow returns the files that git tracks at and below path, if it has the content of each.
func (x index) unchangedBelow(path string) (files []string) {
	const most = 500 // each gets a mount
	for tracked := range x {
		if paths.Within(path, tracked) {
			files = append(files, tracked)
		}
	}
	if len(files) > most || slices.ContainsFunc(files, func(file string) bool { return !x.hasContent(file) }) {
		return nil
	}
	return files
}

// maxMoves bounds the comparisons for one command.
const maxMoves = 16

// mayRewrite returns the paths that a script's git commands may change, as far as that can be foreseen.
// dir is where they run. unforeseen is set if there may be others.
func mayRewrite(ctx context.Context, repo repository, dir string, use permission.GitUse) (files []string, unforeseen bool) {
	unforeseen = use.Unforeseen || len(use.Moves) > maxMoves || len(use.Patches) > maxMoves
	r, err := git.Open(ctx, repo.top())
	if err != nil {
		return nil, unforeseen // the command's git fails too
	}
	var limits []string
	for _, operand := range use.Operands {
		limits = append(limits, filepath.Clean(paths.From(dir, operand)))
	}
	for _, move := range use.Moves[:min(len(use.Moves), maxMoves)] {
		differing, _ := r.Run(ctx, "diff-tree", "-r", "--name-only", "-z", "--end-of-options", move[0], move[1], "--") // a word may be no revision
		for _, name := range git.Fields(differing) {
			files = append(files, filepath.Join(repo.top(), name))
		}
	}
	for _, patch := range use.Patches[:min(len(use.Patches), maxMoves)] {
		counted, err := r.Run(ctx, "apply", "--numstat", "-z", "--", paths.From(dir, patch))
		unforeseen = unforeseen || err != nil // the script may write the patch first
		for _, entry := range git.Fields(counted) {
			files = append(files, filepath.Join(repo.top(), entry[strings.LastIndexByte(entry, '\t')+1:]))
		}
	}
	if !use.Discards {
		return files, unforeseen
	}
	status, _ := r.Status(ctx) // the command's git fails too
	for _, change := range status.Changes {
		file := filepath.Join(repo.top(), change.Path)
		if _, named := paths.Containing(limits, file); (named || limits == nil) && (change.Code != "??" || use.Untracked) {
			files = append(files, file)
		}
	}
	return files, unforeseen
}

// hooksIn returns the folders of core.hooksPath. One that holds a whole project cannot be protected.
func hooksIn(settings []gitSettings, roots []string) (folders []string) {
	for _, s := range settings {
		folder := paths.Resolve(s.hooks)
		if s.hooks != "" && s.hooks != os.DevNull && !slices.ContainsFunc(roots, func(root string) bool { return paths.Within(folder, root) }) {
			folders = append(folders, folder)
		}
	}
	return folders
}
