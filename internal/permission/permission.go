// Package permission owns the decision whether a call may run without asking.
package permission

import (
	"path/filepath"
	"slices"

	"github.com/belay/belay/tool"
)

// A Policy is what a session is allowed at one moment.
type Policy struct {
	// Root is the session's folder, with no symbolic link in its path.
	Root string
	// Grants are the rules that the user answered "always" to.
	Grants []string
}

// Missing returns the grants that would cover what the policy does not. With
// none, the call may run.
func (p Policy) Missing(needs []tool.Need) []string {
	var missing []string
	for _, need := range needs {
		rule := string(need.Access) + ":" + need.Target
		free := need.Access == tool.Read && within(p.Root, need.Target)
		if !free && !slices.Contains(p.Grants, rule) {
			missing = append(missing, rule)
		}
	}
	return missing
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
