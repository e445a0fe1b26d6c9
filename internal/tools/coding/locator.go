package coding

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/paths/fileuri"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
)

// A locator turns the names that the model gives into files, and paths back into names.
type locator struct {
	dir    string
	policy func() permission.Policy
}

// locate returns the absolute path that the model means. Permissions, hooks and
// titles all start from it, so none of them sees a file:// address.
func (l locator) locate(path string) string {
	if file, ok := fileuri.Parse(path); ok {
		path = file.Path
	}
	return filepath.Clean(paths.From(l.dir, path))
}

func (l locator) file(path string) file {
	f := file{path: l.locate(path)}
	f.real = paths.Resolve(f.path)
	f.root, f.inProject = paths.Holder(l.policy().Roots, f.real)
	if !f.inProject {
		for f.root = filepath.Dir(f.real); f.root != filepath.Dir(f.root); f.root = filepath.Dir(f.root) {
			if _, err := os.Stat(f.root); err == nil {
				break
			}
		}
	}
	return f
}

// short returns a path as the user would name it.
func (l locator) short(path string) string {
	if rel, err := filepath.Rel(l.dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// relative takes a path whose links have been followed, and which may lie above the folder.
func (l locator) relative(resolved string) string {
	if rel, err := filepath.Rel(paths.Resolve(l.dir), resolved); err == nil {
		return rel
	}
	return resolved
}

// listed quotes a name that would not stay on its line.
func (l locator) listed(path string) string {
	path = l.short(path)
	if strings.ContainsFunc(path, unicode.IsControl) {
		return strconv.Quote(path)
	}
	return path
}

func (l locator) display(verb string, activity session.Activity, path string, line int) session.Display {
	path = l.locate(path)
	return session.Display{Title: verb + " " + l.short(path), Activity: activity, Locations: []session.Location{{Path: path, Line: max(line, 0)}}}
}
