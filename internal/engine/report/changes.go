package report

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/git"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
)

// Changes are what a piece of work has done to files.
type Changes struct {
	Files []File `json:"files"`
	// Ignored counts the files that commands have changed and git ignores, such as logs. They are not in Files.
	Ignored int `json:"ignoredFiles,omitempty"`
	// Gap says why there may be more.
	Gap string `json:"gap,omitempty"`
}

// A File is one that differs from what it was before the work.
type File struct {
	// Path starts at the session's folder, if it lies there.
	Path    string `json:"path"`
	Created bool   `json:"created,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	// Added and Removed count lines. Note says why they are not known, as for a binary file.
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Note    string `json:"note,omitempty"`
	// IsTest is set for a test that was there before or a file that configures tests, and IsInCheck for a file that the check names.
	// A change to either may be all that has made a check pass.
	IsTest    bool `json:"test,omitempty"`
	IsInCheck bool `json:"inCheck,omitempty"`
}

// ChangesOf returns what the model's calls in these events have changed, in a session that works in dir.
func ChangesOf(ctx context.Context, undoer *undo.Undoer, dir string, events []session.Event) Changes {
	c, events := Changes{Files: []File{}}, undo.ChangesOf(events)
	noneIsPrivate := func(string) bool { return false } // only lines are counted
	_, err := undoer.Diff(ctx, events, noneIsPrivate, func(d undo.Difference) bool {
		c.add(d)
		return true
	})
	if err != nil {
		c.Gap = err.Error()
	} else if slices.ContainsFunc(events, isUnguarded) {
		c.Gap = "belay cannot follow all that commands change in this folder"
	}
	c.leaveOutIgnored(ctx, paths.Resolve(dir), events)
	return c
}

func isUnguarded(event session.Event) bool {
	checkpoint, _ := event.(session.Checkpoint)
	return checkpoint.Unguarded
}

// withUsersCommands returns the events as if the model had run the check and the setup itself.
// It can make them change any file.
func withUsersCommands(events []session.Event) []session.Event {
	events = slices.Clone(events)
	for i, event := range events {
		if call, ok := event.(session.ToolCall); ok && call.Purpose != "" {
			call.Direct = false
			events[i] = call
		}
	}
	return events
}

// add takes the differences of one path one after the other.
func (c *Changes) add(d undo.Difference) {
	if n := len(c.Files); n == 0 || c.Files[n-1].Path != d.Path {
		c.Files = append(c.Files, File{Path: d.Path, Created: d.Created})
	}
	f := &c.Files[len(c.Files)-1]
	added, removed := view.CountLines(d.Diff)
	f.Added, f.Removed, f.Deleted, f.Note = f.Added+added, f.Removed+removed, d.Deleted, d.Note
}

// leaveOutIgnored keeps the files that the model has edited with a file tool, and those that git tracks.
func (c *Changes) leaveOutIgnored(ctx context.Context, dir string, events []session.Event) {
	top, found := git.Find(dir)
	if !found || len(c.Files) == 0 {
		return
	}
	edited := map[string]bool{}
	for _, event := range events {
		if change, ok := event.(session.FileChanged); ok {
			edited[change.Target] = true
		}
	}
	byName := map[string]string{}
	for _, f := range c.Files {
		path := paths.From(dir, f.Path)
		if name, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(name) && !edited[path] {
			byName[filepath.ToSlash(name)] = f.Path
		}
	}
	isIgnored := map[string]bool{}
	for _, name := range untrackedIgnored(ctx, git.Repo{Dir: top}, slices.Collect(maps.Keys(byName))) {
		isIgnored[byName[name]] = true
	}
	c.Files, c.Ignored = slices.DeleteFunc(c.Files, func(f File) bool { return isIgnored[f.Path] }), len(isIgnored)
}

// untrackedIgnored returns none of the names if git fails, so that a report rather says too much.
func untrackedIgnored(ctx context.Context, repo git.Repo, names []string) []string {
	ignored, err := repo.Ignored(ctx, names)
	if err != nil || len(ignored) == 0 {
		return nil
	}
	listed, err := repo.Run(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return nil
	}
	tracked := git.Fields(listed)
	return slices.DeleteFunc(ignored, func(name string) bool { return slices.Contains(tracked, name) })
}
