package scope

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
)

// projectGrants are the rules that hold in every session of one folder. They are in the
// user's state, where no repository can add one. Each is a file, so that processes
// need no lock.
type projectGrants struct{ folder, project string }

// A projectGrant is a stored format.
type projectGrant struct {
	Rule string `json:"rule"`
	// Fingerprint is that of the tool that the rule allows, if it allows one.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Project is for a person who reads the file.
	Project string `json:"project"`
}

func newProjectGrants(state, dir string) projectGrants {
	dir = paths.Resolve(dir)
	return projectGrants{filepath.Join(state, "grants", fileName(dir)), dir}
}

func fileName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// list leaves out what it cannot read, which then is asked about again.
func (p projectGrants) list() (grants []projectGrant) {
	entries, _ := os.ReadDir(p.folder)
	for _, entry := range entries {
		var grant projectGrant
		data, _ := os.ReadFile(filepath.Join(p.folder, entry.Name()))
		if json.Unmarshal(data, &grant) == nil && entry.Name() == fileName(grant.Rule) {
			grants = append(grants, grant)
		}
	}
	slices.SortFunc(grants, func(a, b projectGrant) int { return cmp.Compare(a.Rule, b.Rule) })
	return grants
}

func (p projectGrants) add(grant projectGrant) error {
	grant.Project = p.project
	data, _ := json.Marshal(grant) // strings cannot fail
	if err := os.MkdirAll(p.folder, 0o700); err != nil {
		return err
	}
	return atomicfile.WriteSynced(filepath.Join(p.folder, fileName(grant.Rule)), data)
}

func (p projectGrants) remove(rules ...string) (err error) {
	for _, rule := range rules {
		if failed := os.Remove(filepath.Join(p.folder, fileName(rule))); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}
