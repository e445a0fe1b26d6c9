package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
)

// A RefList is where a repository's refs stand. It is stored as the content of a [Refs] entry.
type RefList struct {
	// Branch is the ref that HEAD is on, and Head its commit. Either may be empty.
	Branch string `json:"branch,omitempty"`
	Head   string `json:"head,omitempty"`
	// Named holds the object of each ref that is not symbolic, except for the stash.
	Named map[string]string `json:"named,omitempty"`
	// Stash has the newest entry first.
	Stash []StashEntry `json:"stash,omitempty"`
	// Unlisted is the newest entry of a stash whose reflog has expired. The next one replaces it.
	Unlisted string `json:"unlisted,omitempty"`
	// Made is when the git folder was created, if the system knows. It shows when one was made anew.
	Made int64 `json:"made,omitempty"`
}

// A StashEntry is a line of `git stash list`.
type StashEntry struct {
	Commit  string `json:"commit"`
	Message string `json:"message"`
}

// ListRefs fails for a repository that has been destroyed.
func ListRefs(ctx context.Context, top string) (RefList, error) {
	repo := Git(top)
	out, err := repo.Run(ctx, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname) %(symref)")
	if err != nil {
		return RefList{}, err
	}
	list := RefList{Named: map[string]string{}}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line[1:])
		switch {
		case len(fields) != 2:
		case fields[1] == "refs/stash":
			if list.Stash, err = listStash(ctx, top); err != nil {
				return RefList{}, err
			}
			if len(list.Stash) == 0 {
				list.Unlisted = fields[0]
			}
		default:
			list.Named[fields[1]] = fields[0]
			if line[0] == '*' {
				list.Head, list.Branch = fields[0], fields[1]
			}
		}
	}
	if list.Head == "" { // it is detached, or there is no commit yet
		list.Head, _ = repo.Run(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	}
	return list, nil
}

func listStash(ctx context.Context, top string) (stash []StashEntry, err error) {
	out, err := Git(top).Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--")
	for line := range strings.Lines(out) {
		commit, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		stash = append(stash, StashEntry{commit, message})
	}
	return stash, err
}

// refsEntry takes an empty listing for a repository that is missing or cannot be read.
func refsEntry(listing Hash) Entry { return Entry{Stat: Stat{Kind: Refs}, Object: listing} }

// readRefs lists the refs of each repository that is new, or whose git folder has changed.
func (s *scan) readRefs(ctx context.Context, changes []Change) (moved []Change) {
	if s.only != nil && !s.only.hasGit {
		return nil
	}
	var (
		touched []string
		at      int64
	)
	for _, c := range changes {
		if c.Repository != "" {
			at = max(at, c.After.Changed)
		}
		if c.Repository != "" && isRelevant(c, s.store.mirror) && filepath.Base(string(c.Path)) != "index" {
			touched = append(touched, string(c.Path))
		}
	}
	for top, repo := range s.repos.known {
		before, isKnown := s.tree.refs[top]
		if isKnown && !s.isFirst && touched == nil {
			continue
		}
		folder := repo.gitFolder(ctx)
		concerns := func(path string) bool { return isBelow(folder, path) || isBelow(filepath.Join(top, ".git"), path) }
		if isKnown && !s.isFirst && !slices.ContainsFunc(touched, concerns) {
			continue
		}
		var after Hash
		if list, err := ListRefs(ctx, top); err == nil {
			list.Made = birthTime(folder)
			data, _ := json.Marshal(list)                 // strings cannot fail
			after, _ = s.store.put(bytes.NewReader(data)) // the files of the git folder then stand in
		}
		s.tree.refs[top] = after
		if !s.isFirst && (after != before || !isKnown) {
			isNewToScan := !isKnown && !slices.ContainsFunc(changes, func(c Change) bool { return c.Repository == Path(top) && !c.coverageOnly })
			c := Change{Path: Path(top), Repository: Path(top), Before: refsEntry(before), After: refsEntry(after), coverageOnly: isNewToScan}
			c.After.Changed = at
			if at == 0 { // all of the git folder has gone
				stat, _ := Lstat(top)
				c.After.Changed = stat.Changed
			}
			moved = append(moved, c)
		}
	}
	return moved
}
