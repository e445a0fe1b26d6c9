package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

// An Undoer takes changes to files back, and shows them.
type Undoer struct {
	docs           *Documents
	tracker        *checkpoint.Tracker
	state, session string
}

// A Report says what an undo or a redo has done.
type Report struct {
	// Files are those that were not as they were to be.
	Files []Outcome
	// Restored tells what git has got back, and Remains what stays there, with the way back.
	Restored, Remains []string
	// Lost holds the calls whose checkpoints cannot be read.
	Lost map[string]error
	// Replaced is the folder with what it has replaced or removed. Earlier is the one with
	// what the turn replaced, where that is not back in the project. Either may be empty.
	Replaced, Earlier string
}

// Flush logs what the running commands have changed so far. It comes before the log is read.
func (u *Undoer) Flush(ctx context.Context) error { return u.tracker.Flush(ctx) }

// CopiesName returns the name of the folder of copies for one of this session's undos.
func (u *Undoer) CopiesName(undo string) string { return u.session + "/" + undo }

// Folder returns where the copies of an undo are, or "" if there are none.
func (u *Undoer) Folder(name string) string {
	if c, err := u.copies(name); err == nil && (c.has(replacedFolder) || c.has(earlierFolder)) {
		return c.folder
	}
	return ""
}

func (u *Undoer) copies(name string) (copies, error) {
	folder, err := copiesFolder(u.state, name)
	return copies{folder: folder, own: u.docs.folders()[0]}, err
}

// Undo takes back the changes that these events tell of, as far as no one else has changed
// a file since. All that it replaces goes to the copies of this name first, and then it calls
// kept with their folder. After an error or a crash, the same call finishes the work.
func (u *Undoer) Undo(ctx context.Context, events []session.Event, name string, kept func(folder string) error) (Report, error) {
	archive := checkpoint.OpenArchive(ctx, u.state)
	defer archive.Close()
	h, err := readHistory(archive, events)
	if err != nil {
		return Report{}, err
	}
	c, err := u.copies(name)
	if err != nil {
		return Report{}, err
	}
	repos := h.reposOf(u.docs.folders())
	defer u.tracker.Writing(ctx, h.paths(repos))()

	report := Report{Lost: h.lost}
	p := planner{docs: u.docs, gitFiles: map[string]bool{}}
	for _, repo := range repos {
		if err := repo.prepare(ctx, h.steps, &p, &report); err != nil {
			return report, err
		}
	}
	all := p.plan(ctx, h.steps)
	if err := u.carryOut(ctx, c, all, kept); err != nil {
		return report, err
	}
	if err := c.keepEarlier(all); err != nil {
		return report, err
	}
	for _, repo := range repos {
		repo.finish(ctx, all, &report)
	}
	report.describe(c, all)
	return report, ctx.Err()
}

// Redo takes back the undo whose copies have the name undone, as far as no one has changed
// a file since. It keeps what it replaces as Undo does.
func (u *Undoer) Redo(ctx context.Context, undone, name string) (Report, error) {
	from, fromErr := u.copies(undone)
	c, err := u.copies(name)
	if err = errors.Join(fromErr, err); err != nil {
		return Report{}, err
	}
	r, err := from.readRecord()
	if errors.Is(err, fs.ErrNotExist) { // it changed no file
		return Report{}, nil
	} else if err != nil {
		return Report{}, err
	}
	h := newHistory()
	if h.steps, err = from.steps(r); err != nil {
		return Report{}, err
	}
	defer u.tracker.Writing(ctx, h.paths(nil))()
	p := planner{docs: u.docs}
	all := p.plan(ctx, h.steps)
	if err := u.carryOut(ctx, c, all, func(string) error { return nil }); err != nil {
		return Report{}, err
	}
	var report Report
	report.describe(c, all)
	if slices.ContainsFunc(report.Files, func(o Outcome) bool { return o.Left != nil }) && from.has(replacedFolder) {
		report.Earlier = filepath.Join(from.folder, replacedFolder)
	}
	return report, nil
}

func (u *Undoer) carryOut(ctx context.Context, c copies, all []*restoration, kept func(folder string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.keepReplaced(all); err != nil {
		return fmt.Errorf("no file was touched, since the copies could not be made in %s: %w", c.folder, err)
	}
	if c.has(replacedFolder) {
		if err := kept(filepath.Join(c.folder, replacedFolder)); err != nil {
			return err
		}
	}
	return apply(ctx, u.docs, all)
}

// describe leaves out what would only be noise: folders that stay, and the files of git folders.
func (report *Report) describe(c copies, all []*restoration) {
	for _, r := range all {
		isQuiet := errors.Is(r.Left, errAsBefore) || errors.Is(r.Left, errMoved) || r.isGit && r.changes()
		if !isQuiet && (!r.IsFolder || r.changes() || errors.Is(r.Left, errInTheWay)) {
			report.Files = append(report.Files, r.Outcome)
		}
	}
	if c.has(replacedFolder) {
		report.Replaced = filepath.Join(c.folder, replacedFolder)
	}
	if c.has(earlierFolder) {
		report.Earlier = filepath.Join(c.folder, earlierFolder)
	}
}

// paths returns all that an undo may write.
func (h *history) paths(repos []*repoHistory) (all []string) {
	for path, steps := range h.steps {
		// A folder would stand for all that it holds.
		if steps[0].before.Kind != checkpoint.Folder || steps[len(steps)-1].after.Kind != checkpoint.Folder {
			all = append(all, path)
		}
	}
	for _, repo := range repos {
		all = append(all, filepath.Join(repo.top, ".git"))
	}
	return all
}
