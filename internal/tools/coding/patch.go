package coding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// trainedOnPatches matches the IDs of the models that know apply_patch from their training.
var trainedOnPatches = plaintext.LazyRegexp(`(?i)(^|[/.:])(gpt-(4\.1|[5-9]|oss)|codex)[^/]*$`)

// EditTools returns the tool with which a model edits best, and the other one.
func EditTools(modelRef string) (preferred, other string) {
	if trainedOnPatches().MatchString(modelRef) {
		return PatchTool, EditTool
	}
	return EditTool, PatchTool
}

type patchInput struct{ Input string }

func pathsIn(files []textedit.FilePatch) (names []string) {
	for _, f := range files {
		for _, name := range []string{f.Path, f.MoveTo} {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (w *Writer) patchTool() tool.Tool {
	return typed.Tool[patchInput]{
		Name: PatchTool, Page: description(PatchTool),
		Display: func(in patchInput) session.Display {
			files, _ := textedit.ParsePatch(in.Input) // Prepare reports it
			display := session.Display{Activity: session.Editing}
			for _, name := range pathsIn(files) {
				display.Locations = append(display.Locations, session.Location{Path: w.names.locate(name)})
			}
			display.Title = patchTitle(files, func(name string) string { return w.names.short(w.names.locate(name)) })
			return display
		},
		Prepare: func(ctx context.Context, in patchInput) (tool.Action, error) {
			files, err := textedit.ParsePatch(in.Input)
			if err != nil {
				return tool.Action{}, err
			}
			set := newChangeSet(w, pathsIn(files)...)
			for _, f := range files {
				if err := addSection(ctx, set, f); err != nil {
					return set.action(fmt.Errorf("no file was changed: %w", err))
				}
			}
			// A file that is moved is written before the old one goes.
			slices.SortStableFunc(set.changes, func(a, b *change) int { return cmp.Compare(a.order(), b.order()) })
			return set.action(nil)
		},
	}.Build()
}

func (c *change) order() int {
	if c.Deleted {
		return 1
	}
	return 0
}

func (c *change) exists() bool { return (c.Doc.Exists || c.whole) && !c.Deleted }

func addSection(ctx context.Context, set *changeSet, f textedit.FilePatch) error {
	var moved *change
	err := set.add(ctx, f.Path, func(c *change) error {
		switch {
		case f.Op == textedit.OpAdd && c.Doc.Exists && c.unread && !c.Deleted:
			return fmt.Errorf("%s exists, and you have not read it; read it, and then use Update File", c.Doc.Path)
		case f.Op == textedit.OpAdd:
			c.Deleted, c.From = false, nil
			return writeWhole(c, f.Text)
		case !c.exists():
			return fmt.Errorf("%s: %w", c.Doc.Path, fs.ErrNotExist)
		case f.Op == textedit.OpDelete:
			return cmp.Or(c.checkLoss(), c.delete())
		}
		if err := applyHunks(ctx, c, f.Hunks); err != nil {
			return err
		}
		if f.MoveTo == "" || set.files[f.MoveTo].Real == c.Doc.Real {
			return nil
		}
		moved = new(*c)
		return c.delete()
	})
	if err != nil || moved == nil {
		return err
	}
	return set.add(ctx, f.MoveTo, func(c *change) error {
		if c.exists() {
			return fmt.Errorf("%s exists, so nothing is moved there; delete it first", c.Doc.Path)
		}
		c.Text, c.whole, c.Deleted, c.From = moved.Text, true, false, cmp.Or(moved.From, &moved.Doc)
		return nil
	})
}

func applyHunks(ctx context.Context, c *change, hunks []textedit.Hunk) error {
	var written []string
	for _, hunk := range hunks {
		written = append(written, hunk.Anchors...)
		for _, line := range hunk.Lines {
			written = append(written, line.Text)
		}
	}
	return c.editBehindMasks(strings.Join(written, "\n"), func(old string) (string, error) {
		text, err := textedit.ApplyHunks(ctx, old, hunks, c.stale)
		if errors.Is(err, textedit.ErrNotExact) {
			return "", c.errStale()
		}
		if err != nil {
			return "", fmt.Errorf("%s, %w", c.Doc.Path, err)
		}
		if err := c.After().Encoding.CheckChange(old, text); err != nil {
			return "", fmt.Errorf("%s: %w", c.Doc.Path, err)
		}
		return text, nil
	})
}

func (c *change) delete() error {
	switch {
	case !c.Doc.Exists:
		return fmt.Errorf("%s is made and removed by the same patch", c.Doc.Path)
	case c.Doc.Unsaved:
		return fmt.Errorf("%s has unsaved changes in the editor; ask the user to save it first", c.Doc.Path)
	case c.Doc.IsLink():
		return fmt.Errorf("%s is a link; remove or move it with a command", c.Doc.Path)
	}
	c.Text, c.Deleted, c.From = "", true, nil
	return nil
}
