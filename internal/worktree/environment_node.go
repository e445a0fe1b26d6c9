package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/paths"
)

// checkNodeModules warns of a workspace's packages that lead to the origin's sources. No variable
// comes before node_modules.
func (r *redirector) checkNodeModules() {
	packages := slices.Concat([]string{r.root, r.dir}, entriesOf(filepath.Join(r.root, "packages"), ""), entriesOf(filepath.Join(r.root, "apps"), ""))
	for _, folder := range withoutRepeats(packages) {
		modules := filepath.Join(folder, "node_modules")
		if !exists(modules) {
			continue
		}
		for _, l := range linkedPackages(paths.Resolve(modules)) {
			if r.counterpart(l.target) != "" {
				r.warn(quote(paths.Short(r.root, filepath.Join(modules, l.name))) + " leads to " + quote(l.target) + ", so install this worktree's own node_modules")
				break
			}
		}
	}
}

// linkedPackages returns the links in a node_modules that lead to sources, with absolute targets.
func linkedPackages(modules string) (links []link) {
	entries, _ := os.ReadDir(modules) // then Node finds none either
	for _, entry := range entries {
		place := filepath.Join(modules, entry.Name())
		if entry.IsDir() && strings.HasPrefix(entry.Name(), "@") {
			for _, l := range linkedPackages(place) {
				links = append(links, link{filepath.Join(entry.Name(), l.name), l.target})
			}
		}
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		target, err := os.Readlink(place)
		if target = filepath.Clean(paths.From(modules, target)); err == nil && !strings.Contains(filepath.ToSlash(target)+"/", "/node_modules/") {
			links = append(links, link{entry.Name(), target})
		}
	}
	return links
}
