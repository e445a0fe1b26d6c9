package checkpoint

import (
	"context"
	"path/filepath"
	"sort"
	"strings"
	"sync"

	"github.com/belay/belay/internal/git"
)

// repositories are those that a tracker's scans have come upon, by the roots of their work trees.
type repositories struct {
	mu    sync.Mutex
	known map[string]*repository
}

func (rs *repositories) at(top string) *repository {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.known == nil {
		rs.known = map[string]*repository{}
	}
	if rs.known[top] == nil {
		rs.known[top] = &repository{top: top}
	}
	return rs.known[top]
}

// forgetIndexes frees the indexes at the end of a scan. A large one takes megabytes, and most scans
// do not need it.
func (rs *repositories) forgetIndexes() {
	for _, r := range rs.known {
		r.index, r.hasIndex = nil, false
	}
}

// A repository caches git's answers about one repository. Where git is missing or fails, it tracks
// and ignores nothing, so that all its files are copied.
type repository struct {
	top string

	mu sync.Mutex
	// folder holds the objects and refs. It is empty until it is known.
	folder string
	// index holds the lines of `git ls-files --stage`, which are sorted by path.
	index    []string
	hasIndex bool
}

// Git returns how to run git in the repository with this top. If that has been destroyed,
// git fails, and does not go on to one above it.
func Git(top string) git.Repo {
	// None of the commands here runs a filter.
	return git.Repo{Dir: top, Env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(top)}}
}

// gitFolder returns the folder with the objects and refs, or "".
func (r *repository) gitFolder(ctx context.Context) string {
	own := filepath.Join(r.top, ".git")
	r.mu.Lock()
	defer r.mu.Unlock()
	if stat, _ := Lstat(own); stat.Kind == Folder || stat.Kind == Absent && r.folder == "" {
		r.folder = own
	} else if r.folder == "" || r.folder == own {
		if common, err := Git(r.top).CommonFolder(ctx); err == nil {
			r.folder = common
		}
	}
	return r.folder
}

func pathOfIndexLine(line string) string { return line[strings.IndexByte(line, '\t')+1:] }

// firstFrom returns the first line of the index whose path is not before name.
func (r *repository) firstFrom(ctx context.Context, name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.hasIndex {
		out, _ := Git(r.top).Run(ctx, "ls-files", "--stage", "-z")
		r.index, r.hasIndex = git.Fields(out), true
	}
	if i := sort.Search(len(r.index), func(i int) bool { return pathOfIndexLine(r.index[i]) >= name }); i < len(r.index) {
		return r.index[i]
	}
	return ""
}

func (r *repository) nameOf(path string) string { return filepath.ToSlash(path[len(r.top)+1:]) }

// blob returns the hash of a file's content in the index, or "".
func (r *repository) blob(ctx context.Context, path string) Hash {
	name := r.nameOf(path)
	about, found, _ := strings.Cut(r.firstFrom(ctx, name), "\t")
	if found != name {
		return ""
	}
	return ParseHash(about[strings.IndexByte(about, ' ')+1 : strings.LastIndexByte(about, ' ')])
}

// tracks reports whether the index has a path, or a file below it.
func (r *repository) tracks(ctx context.Context, path string) bool {
	folder := r.nameOf(path) + "/"
	return r.blob(ctx, path) != "" || strings.HasPrefix(pathOfIndexLine(r.firstFrom(ctx, folder)), folder)
}

// ignores returns which of these untracked paths git ignores.
func (r *repository) ignores(ctx context.Context, candidates []string) map[string]bool {
	var asked []string
	for _, path := range candidates {
		asked = append(asked, r.nameOf(path))
	}
	names, _ := Git(r.top).Ignored(ctx, asked)
	ignored := map[string]bool{}
	for _, name := range names {
		ignored[filepath.Join(r.top, name)] = true
	}
	return ignored
}
