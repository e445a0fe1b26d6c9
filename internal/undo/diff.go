package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/undo/checkpoint"
	"github.com/belay/belay/session"
)

// A Difference is what some turns have done to one path.
type Difference struct {
	// Diff has the path as in [PathResult].
	session.Diff
	// Note replaces the texts where they cannot be shown.
	Note string
}

// maxCompared is the size of the largest file whose text is compared.
const maxCompared = 1 << 20

// Diff calls show with each change that these events tell of, by path, until it returns
// false. The texts of the files for which isPrivate is true are left out.
func (u *Undoer) Diff(ctx context.Context, events []session.Event, isPrivate func(path string) bool, show func(Difference) bool) (rest int, err error) {
	archive := checkpoint.OpenArchive(ctx, u.state)
	defer archive.Close()
	h, err := readFileHistory(archive, events)
	if err != nil {
		return 0, err
	}
	own := u.docs.folders()[0]
	names := slices.Sorted(maps.Keys(h.transitions))
	for i, path := range names {
		for _, d := range differences(path, h.transitions[path], events, isPrivate(path)) {
			d.Path = paths.Short(own, path)
			if !show(d) || ctx.Err() != nil {
				return len(names) - i, ctx.Err()
			}
		}
	}
	return 0, errors.Join(slices.Collect(maps.Values(h.lost))...)
}

// differences leaves out what someone else has done to the path between two transitions.
func differences(path string, transitions []transition, events []session.Event, isPrivate bool) (all []Difference) {
	for _, run := range unbrokenRuns(transitions) {
		before, after := run[0].before, run[len(run)-1].after
		if before.is(after) || !before.Kind.HasContent() && !after.Kind.HasContent() {
			continue
		}
		if now, _ := onDisk(path); after.open == nil && now.sameContent(after) {
			after = now
		}
		d := Difference{Diff: session.Diff{Created: before.Kind == checkpoint.Absent, Deleted: after.Kind == checkpoint.Absent}}
		switch {
		case run[0].skipReason != "":
			d.Note = run[0].skipReason
		case isPrivate:
			d.Note = "it may hold secrets, so its text is not shown"
		case before.sameContent(after):
			d.Note = fmt.Sprintf("its mode went from %o to %o", before.Mode.Perm(), after.Mode.Perm())
		case after.open == nil && after.Kind == checkpoint.File: // the log has only the diffs that the user was shown
			all = append(all, proposals(run, events)...)
			continue
		default:
			d.compare(before, after)
		}
		all = append(all, d)
	}
	return all
}

func (d *Difference) compare(before, after version) {
	var oldErr, newErr error
	d.Old, oldErr = textOf(before)
	d.New, newErr = textOf(after)
	switch {
	case oldErr != nil:
		d.Note = oldErr.Error()
	case newErr != nil:
		d.Note = newErr.Error()
	case d.Old == d.New:
		d.Note = "it has no text that differs"
	}
}

func textOf(v version) (string, error) {
	if !v.Kind.HasContent() {
		return "", nil
	}
	if v.Size > maxCompared {
		return "", fmt.Errorf("it is larger than %d MiB", maxCompared>>20)
	}
	data, err := v.read()
	if err != nil {
		return "", err
	}
	if v.Kind == checkpoint.Link {
		return "a link to " + string(data) + "\n", nil
	}
	text, _, err := textedit.Decode(data)
	if err != nil {
		return "", fmt.Errorf("it is %w", err)
	}
	return text, nil
}

// proposals returns the diff that was logged last before each edit of a run.
func proposals(run []transition, events []session.Event) (all []Difference) {
	from := 0
	for _, s := range run {
		var last *session.Diff
		for _, event := range events[from:s.logIndex] {
			proposed, _ := event.(session.Proposed)
			if i := slices.IndexFunc(proposed.Diffs, func(d session.Diff) bool { return d.Path == s.editorPath }); i >= 0 {
				last = &proposed.Diffs[i]
			}
		}
		from = s.logIndex
		if last != nil {
			all = append(all, Difference{Diff: *last})
		}
	}
	if all == nil {
		return []Difference{{Note: errChangedSince.Error()}}
	}
	return all
}
