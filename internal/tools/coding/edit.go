package coding

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/internal/undo"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// The two tools that change a part of a file. A model is offered one of them.
const (
	EditTool  = "edit"
	PatchTool = "apply_patch"
)

const writeTool = "write"

// A Writer makes the tools that change files.
type Writer struct {
	session  Session
	names    locator
	docs     *undo.Documents
	edits    *undo.Edits
	diagnose func(ctx context.Context, call tool.Call, changes []Change) string
}

// maxEdits is how many replacements one call may have.
const maxEdits = 200

type replacement struct {
	Old *string `json:"old_string"`
	New *string `json:"new_string"`
	All bool    `json:"replace_all"`
}

type editInput struct {
	Path string
	replacement
	Edits []replacement
}

func (in editInput) replacements() ([]replacement, error) {
	all := in.Edits
	// Some models fill in every field, with nothing where they mean none.
	if len(all) == 0 || in.Old != nil && *in.Old != "" {
		all = append([]replacement{in.replacement}, all...)
	}
	if len(all) > maxEdits {
		return nil, fmt.Errorf("there are more than %d edits; make them in several calls", maxEdits)
	}
	if slices.ContainsFunc(all, func(r replacement) bool { return r.Old == nil || r.New == nil }) {
		return nil, errors.New(`"old_string" and "new_string" are required, either beside "path" or in each of "edits"`)
	}
	return all, nil
}

func (w *Writer) editTool() tool.Tool {
	return typed.Tool[editInput]{
		Name: EditTool, Page: description("edit"),
		Display: func(in editInput) session.Display { return w.names.display("Edit", session.Editing, in.Path, 0) },
		Prepare: func(ctx context.Context, in editInput) (tool.Action, error) {
			all, err := in.replacements()
			if err != nil {
				return tool.Action{}, err
			}
			set := newChangeSet(w, in.Path)
			return set.action(set.add(ctx, in.Path, func(c *change) error { return replaceAll(ctx, c, all) }))
		},
	}.Build()
}

// replaceAll makes the replacements in order, each in the text that those before have left.
func replaceAll(ctx context.Context, c *change, all []replacement) (err error) {
	if !c.Doc.Exists {
		return fmt.Errorf("%s: %w; to make it, use write", c.Doc.Path, fs.ErrNotExist)
	}
	for i, r := range all {
		if c.stale && !textedit.IsUnique(ctx, c.Text, *r.Old) && !textedit.IsUnique(ctx, redact.Mask(c.Text), *r.Old) {
			return c.errStale()
		}
		err = c.editBehindMasks(*r.Old+"\n"+*r.New, func(text string) (string, error) {
			text, _, err := c.Doc.Encoding.Replace(ctx, text, *r.Old, *r.New, r.All)
			return text, err
		})
		if err == nil {
			continue
		}
		if numbered().MatchString(*r.Old) {
			err = fmt.Errorf("old_string has the line numbers that read adds, which are not in the file; %w", err)
		}
		if len(all) > 1 {
			err = fmt.Errorf("none of the edits was made, because of number %d: %w", i+1, err)
		}
		return err
	}
	return nil
}

type writeInput struct{ Path, Content string }

func (w *Writer) writeTool() tool.Tool {
	return typed.Tool[writeInput]{
		Name: writeTool, Page: description("write"),
		Display: func(in writeInput) session.Display { return w.names.display("Write", session.Editing, in.Path, 0) },
		Prepare: func(ctx context.Context, in writeInput) (tool.Action, error) {
			set := newChangeSet(w, in.Path)
			return set.action(set.add(ctx, in.Path, func(c *change) error { return writeWhole(c, in.Content) }))
		},
	}.Build()
}

// writeWhole replaces all of a file's text, in the encoding that the file has.
func writeWhole(c *change, text string) error {
	if err := c.overwrite(text); err != nil {
		return err
	}
	if err := c.setUnmasked(c.Doc.Text, c.Text, text); err != nil {
		return err
	}
	if err := c.Doc.Encoding.CheckChange(c.Doc.Text, c.Text); err != nil {
		return fmt.Errorf("%s: %w. To replace it with a UTF-8 file, delete it first, in a call of its own", c.Doc.Path, err)
	}
	return nil
}

// TrackChanges counts what run does to these files as part of a call's change, so
// that it neither stands in the way of an undo nor makes the next edit stale.
func (w *Writer) TrackChanges(ctx context.Context, call string, paths []string, run func()) {
	var files []undo.File
	for _, path := range paths {
		files = append(files, w.names.file(path))
	}
	w.edits.Formatting(ctx, call, files, run, func(before, after undo.Document) {
		if w.session.Seen(before.Real) == undo.Digest(before.Text) {
			w.session.Record(session.FileSeen{Path: before.Real, Digest: undo.Digest(after.Text)})
		}
	})
}
