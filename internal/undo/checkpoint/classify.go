package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// Build output is left out, since a build makes it again. All else is protected,
// whether git ignores it or not: an ignored file is often the only copy of some data.
// Beside the names in package paths, these count as build output if git ignores them. The folders
// do so only if they are large: a small one is cheap to protect, and may well hold a script or a result.
var (
	maybeBuildFolders    = strings.Fields("build _build .build dist target bin obj vendor deps Pods DerivedData coverage htmlcov .cache zig-out")
	maybeBuildExtensions = strings.Fields(".a .so .dylib .dll .exe .lib .pdb .rlib .jar .war .wasm")
	// buildFolderMarkers are files in such a folder, and programMagic starts such a file.
	buildFolderMarkers = strings.Fields("pyvenv.cfg conda-meta CMakeCache.txt")
	programMagic       = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}
)

// One of maybeBuildFolders is large if one scan would have to read more than this of it.
const largeBuildFiles, largeBuildBytes = 500, 8 << 20

// maxUntrackedPerFolder is how many files and folders one folder may hold, if git tracks none of them.
const maxUntrackedPerFolder = 50_000

// A guess is the kind that a path may have. The zero value is for an ordinary path, which is
// protected.
type guess struct {
	kind Kind
	// ifIgnored is set if the guess holds only where git ignores the path.
	ifIgnored bool
}

// classify gives the new paths of a level their kinds.
func (s *scan) classify(ctx context.Context, found []visit) error {
	if !slices.ContainsFunc(found, func(v visit) bool { return v.before != nil }) {
		return ctx.Err()
	}
	guesses := make([]guess, len(found))
	inParallel(ctx, len(found), func(i int) {
		switch v := &found[i]; {
		case v.before == nil || s.isAlwaysRead(*v):
		case v.node.Kind == Folder && !v.inGit && paths.HasEntry(v.path, paths.CacheTag):
			guesses[i] = guess{kind: buildOutput}
		case v.before.Kind != v.node.Kind:
			guesses[i] = guessKind(v)
		}
	})
	unsure := map[*repository][]int{}
	for i, g := range guesses {
		switch v := found[i]; {
		case g.kind == Absent:
		case g.kind == Objects, v.repo == nil && !g.ifIgnored:
			v.node.Kind = g.kind
		case v.repo == nil, v.repo.tracks(ctx, v.path):
		case g.ifIgnored:
			unsure[v.repo] = append(unsure[v.repo], i)
		default:
			v.node.Kind = g.kind
		}
	}
	for repo, indexes := range unsure {
		var candidates []string
		for _, i := range indexes {
			candidates = append(candidates, found[i].path)
		}
		ignored := repo.ignores(ctx, candidates)
		for _, i := range indexes {
			if ignored[found[i].path] {
				found[i].node.Kind = buildOutput
			}
		}
	}
	return ctx.Err()
}

func guessKind(v *visit) guess {
	name, isFolder := v.node.name, v.node.Kind == Folder
	switch {
	case v.inGit && isFolder && holdsObjects(v.path):
		return guess{kind: Objects}
	case v.inGit:
		return guess{}
	case isFolder && paths.IsBuildFolder(name):
		return guess{kind: buildOutput}
	case isFolder && v.repo != nil && paths.HasEntry(v.path, buildFolderMarkers...),
		isFolder && v.repo != nil && slices.Contains(maybeBuildFolders, name) && !fitsInCount(v.path, new(largeBuildFiles)):
		return guess{buildOutput, true}
	case isFolder && !v.sizeChecked:
		v.sizeChecked = fitsInCount(v.path, new(maxUntrackedPerFolder))
		if !v.sizeChecked {
			return guess{kind: tooManyFiles}
		}
	case v.node.Kind != File:
	case paths.IsBuildFile(name):
		return guess{kind: buildOutput}
	case slices.Contains(maybeBuildExtensions, filepath.Ext(name)), v.node.Mode&0o100 != 0 && isProgram(v.path):
		return guess{buildOutput, true}
	}
	return guess{}
}

func (s *scan) isAlwaysRead(v visit) bool {
	return filepath.IsAbs(v.node.name) || s.own.paths[v.path] || s.own.above[v.path]
}

func (s *scan) mayBeBuild(v visit) bool {
	return v.repo != nil && !v.inGit && slices.Contains(maybeBuildFolders, v.node.name) && !s.isAlwaysRead(v)
}

// leaveOutBuilds marks each of maybeBuildFolders that has grown large as build output, before it is
// copied.
func (s *scan) leaveOutBuilds(ctx context.Context) {
	type load struct{ files, bytes int64 }
	loads := map[*visit]load{}
	for _, v := range s.unread {
		if v.maybeBuild != nil {
			loads[v.maybeBuild] = load{loads[v.maybeBuild].files + 1, loads[v.maybeBuild].bytes + v.node.Size}
		}
	}
	for build, l := range loads {
		isLarge := l.files > largeBuildFiles || l.bytes > largeBuildBytes
		if !isLarge || build.repo.tracks(ctx, build.path) || !build.repo.ignores(ctx, []string{build.path})[build.path] {
			continue
		}
		s.unread = slices.DeleteFunc(s.unread, func(v visit) bool { return v.maybeBuild == build })
		s.changes = slices.DeleteFunc(s.changes, func(c pendingChange) bool {
			hasGone := c.node == nil || c.node.Kind == Absent
			return isBelow(build.path, string(c.Path)) && !hasGone
		})
		s.record(*build, build.path, *cmp.Or(build.before, &build.node.Entry), build.node)
		build.node.Kind, build.node.children = buildOutput, nil
	}
}

func isProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [4]byte
	_, _ = file.Read(start[:]) // a shorter file is no program
	return slices.ContainsFunc(programMagic, func(magic string) bool { return bytes.Equal(start[:], []byte(magic)) })
}

// fitsInCount subtracts the number of entries below a folder from left, and reports whether that
// stays at zero or above.
func fitsInCount(folder string, left *int) bool {
	dir, err := os.Open(folder)
	if err != nil {
		return true
	}
	entries, _ := dir.ReadDir(*left + 1) // an error ends the count
	_ = dir.Close()
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == paths.CacheTag || e.Name() == ".git" }) {
		return true // it is left out, or its folders are counted one by one
	}
	*left -= len(entries)
	if *left < 0 {
		return false
	}
	for _, e := range entries {
		isRead := e.IsDir() && !paths.IsBuildFolder(e.Name())
		if isRead && !fitsInCount(folder+separator+e.Name(), left) {
			return false
		}
	}
	return true
}

// holdsObjects reports whether a folder in a git folder holds files that never change:
// loose objects, packs, or the files of Git LFS.
func holdsObjects(folder string) bool {
	name, parent := filepath.Base(folder), filepath.Dir(folder)
	if strings.HasSuffix(filepath.Dir(parent), separator+"lfs"+separator+"objects") {
		return len(name) == 2
	}
	isBranch := strings.Contains(parent, separator+"refs"+separator+"heads"+separator)
	return filepath.Base(parent) == "objects" && (name == "pack" || len(name) == 2) && !isBranch
}

// isGitScratch reports whether git needs a file only while it runs.
func isGitScratch(name string) bool {
	return strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") || name == "gc.pid"
}
