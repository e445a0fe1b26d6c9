package worktree

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
)

// A mergeRecord is what one work tree remembers of one branch. It is a file in that work tree's own git
// folder, and not a ref: all work trees share their refs, and a worktree's sandbox cannot write them.
type mergeRecord struct {
	// Merged is the commit that was merged last.
	Merged string `json:"merged,omitempty"`
	// Pending is set while files are being written.
	Pending *pendingMerge `json:"pending,omitempty"`
}

// A pendingMerge brings the files to the commit Tip. The new files are in the scratch folder.
type pendingMerge struct {
	Tip   string `json:"tip"`
	Steps []step `json:"steps"`
}

// A branch's files in the git folder have this prefix, and one of these endings.
const (
	mergePrefix   = "belay-merge-"
	recordEnding  = ".json"
	scratchEnding = ".scratch"
)

func mergeFile(repo git.Repo, branch, ending string) string {
	return filepath.Join(repo.Folder(), mergePrefix+paths.FlatName(branch)+ending)
}

// readRecord takes a damaged record for none. The merge then starts from the branch's base.
func (m *merge) readRecord() (r mergeRecord) {
	data, err := paths.ReadRegular(mergeFile(m.repo, m.branch, recordEnding), 256<<20)
	if err != nil || json.Unmarshal(data, &r) != nil {
		return mergeRecord{}
	}
	return r
}

// writeRecord follows no link, since sandboxed commands can write the git folder.
func (m *merge) writeRecord(r mergeRecord) error {
	folder, err := os.OpenRoot(m.repo.Folder())
	if err != nil {
		return err
	}
	defer folder.Close()
	name := filepath.Base(mergeFile(m.repo, m.branch, recordEnding))
	return atomicfile.Replace(folder, name, 0o644, func(out *os.File) error { return json.NewEncoder(out).Encode(r) })
}

// lastMerged returns the commit of the last merge, or base if there is none that counts.
func (m *merge) lastMerged(ctx context.Context, base string) string {
	last := m.readRecord().Merged
	if last == "" || isAncestor(ctx, m.repo, last, base) {
		return base
	}
	if isAncestor(ctx, m.repo, last, m.tip) {
		return last
	}
	// An amended commit is in the reflog. One of an earlier branch of this name is not.
	held, _ := m.repo.Run(ctx, "rev-list", "--walk-reflogs", branchRefs+m.branch, "--")
	if slices.Contains(strings.Fields(held), last) {
		return last
	}
	return base
}

func listMergeFiles(repo git.Repo) (files []string) {
	entries, _ := os.ReadDir(repo.Folder()) // then there is nothing to remove
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), mergePrefix) {
			files = append(files, filepath.Join(repo.Folder(), entry.Name()))
		}
	}
	return files
}

// removeMergeFiles removes those of the files that belong to none of these branches.
func removeMergeFiles(repo git.Repo, files, branches []string) {
	if len(files) == 0 {
		return
	}
	inUse := map[string]bool{}
	for _, branch := range branches {
		inUse[mergeFile(repo, branch, "")] = true
	}
	for _, file := range files {
		ending := filepath.Ext(file)
		if (ending == recordEnding || ending == scratchEnding) && !inUse[strings.TrimSuffix(file, ending)] {
			_ = os.RemoveAll(file) // the next call tries again
		}
	}
}
