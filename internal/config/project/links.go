package project

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/permission"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// A link is where a project's file really lies, if a symbolic link leads there.
type link struct {
	target string
	// root is the top of the project, without links.
	root string
	// isFound is set for a file that was found in a linked folder, and that no one has named.
	isFound bool
}

// noteLink records where a project's file leads, unless that is its own place.
func (l *loader) noteLink(path, target string) {
	root := paths.Resolve(l.root)
	if l.root == "" || target == filepath.Join(root, paths.Short(l.root, path)) {
		return
	}
	if l.links == nil {
		l.links = map[string]link{}
	}
	l.links[path] = link{target: target, root: root}
}

// noteFound records that a file was found by listing its folder. If that lies outside the project,
// the project could have the model read files whose names it does not even know.
func (l *loader) noteFound(path string) {
	if k, isLink := l.links[path]; isLink && !paths.Within(k.root, paths.Resolve(filepath.Dir(path))) {
		k.isFound = true
		l.links[path] = k
	}
}

// withoutForbiddenLinks leaves out the project's files that lead to what the model may not read.
func (f Files) withoutForbiddenLinks(policy permission.Policy) Files {
	policy.Mode = permission.ModeAsk
	forbidden := map[string]bool{}
	var outside []string
	for _, path := range slices.Sorted(maps.Keys(f.links)) {
		k := f.links[path]
		if why := k.whyForbidden(policy); why != "" {
			forbidden[path] = true
			f.Problems = append(slices.Clip(f.Problems), fmt.Sprintf("%s is left out: it is a link to %s", path, why))
		} else if k.isFound && !policy.Judge(tool.Need{Access: tool.Read, Target: k.target}).Free() {
			forbidden[path] = true
			outside = append(outside, path)
		}
	}
	if len(outside) > 0 {
		f.Problems = append(slices.Clip(f.Problems), fmt.Sprintf("%d rules are left out, such as %s: their folder is a link out of the project. "+
			"A read: rule in permissions.allow lets them in.", len(outside), outside[0]))
	}
	if len(forbidden) == 0 {
		return f
	}
	f.Instructions = slices.DeleteFunc(slices.Clone(f.Instructions), func(i Instructions) bool { return forbidden[i.Path] })
	f.Commands = without(f.Commands, forbidden, shippedCommands())
	f.Agents = without(f.Agents, forbidden, shippedAgents())
	f.Skills = without(f.Skills, forbidden, nil)
	return f
}

// without also brings back the built-in items that those which it leaves out had replaced.
func without[T interface{ entry() Entry }](items []T, forbidden map[string]bool, builtIn []T) []T {
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return forbidden[item.entry().Path] })
	for _, own := range builtIn {
		if !slices.ContainsFunc(items, func(item T) bool { return item.entry().Name == own.entry().Name }) {
			items = append(items, own)
		}
	}
	return items
}

// whyForbidden names the target and the reason, or returns "".
func (k link) whyForbidden(policy permission.Policy) string {
	read := tool.Need{Access: tool.Read, Target: k.target}
	// A relative deny rule may start at any folder above the target that the session has, or is given later.
	wide := policy
	for dir := filepath.Dir(k.target); ; dir = filepath.Dir(dir) {
		wide.Roots = append(slices.Clip(wide.Roots), dir)
		if dir == k.root || dir == filepath.Dir(dir) {
			break
		}
	}
	if wide.Judge(read).Refusal != nil {
		return k.target + ", which a deny rule covers"
	}
	if policy.Judge(read).Has(session.ReasonProtectedPath) {
		return k.target + ", which is protected; a read: rule in permissions.allow that names it lets it in"
	}
	return ""
}
