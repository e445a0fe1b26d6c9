package coding

import (
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/sandbox"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// A locator turns the names that the model gives into files, and paths back into names.
type locator struct {
	dir     string
	policy  func() permission.Policy
	sandbox *sandbox.Session
}

// locate returns the absolute path that the model means. Permissions, hooks and
// titles all start from it, so none of them sees a file:// address.
func (l locator) locate(path string) string {
	if file, ok := block.ParseFileURI(path); ok {
		path = file.Path
	}
	path = filepath.Clean(paths.From(l.dir, path))
	if !paths.Within(l.dir, path) && l.policy().Mode == permission.ModeAuto {
		return l.sandbox.Locate(path)
	}
	return path
}

func (l locator) file(path string) undo.File { return undo.Locate(l.policy().Roots, l.locate(path)) }

// short returns a path as the user would name it.
func (l locator) short(path string) string { return paths.Short(l.dir, path) }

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
