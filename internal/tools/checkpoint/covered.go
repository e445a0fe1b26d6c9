package checkpoint

import (
	"path"
	"path/filepath"

	"github.com/belay/belay/internal/paths"
)

// coversAll reports whether checkpoints cover all that a command in dir can have done.
func (t *tree) coversAll(dir string, c *Command) bool {
	for _, name := range c.Writes {
		if !t.covers(paths.From(dir, name)) {
			return false
		}
	}
	return c.OnlyWrites && !c.missed
}

func (t *tree) covers(file string) bool {
	rel, err := filepath.Rel(t.repo.Dir, paths.Resolve(file))
	if err != nil || !filepath.IsLocal(rel) {
		return false
	}
	for p := filepath.ToSlash(rel); p != "."; p = path.Dir(p) {
		if path.Base(p) == ".git" || !t.entries[relPath(p)].Kind.covered() {
			return false
		}
	}
	return true
}
