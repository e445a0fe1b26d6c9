package consent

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
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/paths"
)

// projectGrants are the rules that hold in every session of one folder. They are in the
// user's state, where no repository can add one. Each is a file, so that processes
// need no lock.
type projectGrants struct{ folder, project string }

// grantVersion rises with each change to a grant that an older belay would misread.
// A grant without a version is of version 1.
const grantVersion = 1

// A projectGrant is a stored format.
type projectGrant struct {
	Version int    `json:"version"`
	Rule    string `json:"rule"`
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
// refused has an error for each file that a newer belay wrote.
func (p projectGrants) list() (grants []projectGrant, refused []error) {
	entries, _ := os.ReadDir(p.folder)
	for _, entry := range entries {
		var grant projectGrant
		data, err := readGrant(filepath.Join(p.folder, entry.Name()))
		if err != nil {
			refused = append(refused, err)
		} else if json.Unmarshal(data, &grant) == nil && entry.Name() == fileName(grant.Rule) {
			grants = append(grants, grant)
		}
	}
	slices.SortFunc(grants, func(a, b projectGrant) int { return cmp.Compare(a.Rule, b.Rule) })
	return grants, refused
}

// readGrant fails only for a file that a newer belay wrote.
func readGrant(path string) ([]byte, error) {
	data, _ := os.ReadFile(path) // then it grants nothing
	return data, fault.CheckVersion(path, data, grantVersion)
}

func (p projectGrants) add(grant projectGrant) error {
	path := filepath.Join(p.folder, fileName(grant.Rule))
	if _, err := readGrant(path); err != nil {
		return err
	}
	grant.Version, grant.Project = grantVersion, p.project
	data, _ := json.Marshal(grant) // strings cannot fail
	if err := os.MkdirAll(p.folder, 0o700); err != nil {
		return err
	}
	return atomicfile.WriteSynced(path, data)
}

func (p projectGrants) remove(rules ...string) (err error) {
	for _, rule := range rules {
		path := filepath.Join(p.folder, fileName(rule))
		_, failed := readGrant(path)
		if failed == nil {
			failed = os.Remove(path)
		}
		if !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}
