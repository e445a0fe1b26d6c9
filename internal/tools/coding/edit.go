package coding

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/belay/belay/internal/text/charset"
	"github.com/belay/belay/internal/tools/textedit"
	"github.com/belay/belay/internal/tools/typed"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

type editInput struct {
	Path string
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all"`
}

func (w *Workspace) editTool() tool.Tool {
	return typed.Tool[editInput]{
		Name: "edit", Page: page("edit"),
		Display: func(in editInput) session.Display { return w.display("Edit", session.Editing, in.Path, 0) },
		Prepare: func(ctx context.Context, in editInput) (tool.Action, error) {
			return w.prepareChange(ctx, in.Path, func(doc document) (text, report string, err error) {
				if !doc.exists {
					return "", "", fmt.Errorf("%s: %w; to make it, use write", doc.path, fs.ErrNotExist)
				}
				text, places, err := textedit.Replace(doc.text, in.Old, in.New, in.All)
				return text, fmt.Sprintf("Edited %s; places changed: %d.", w.short(doc.path), places), err
			})
		},
	}.Build()
}

type writeInput struct{ Path, Content string }

func (w *Workspace) writeTool() tool.Tool {
	return typed.Tool[writeInput]{
		Name: "write", Page: page("write"),
		Display: func(in writeInput) session.Display { return w.display("Write", session.Editing, in.Path, 0) },
		Prepare: func(ctx context.Context, in writeInput) (tool.Action, error) {
			return w.prepareChange(ctx, in.Path, func(doc document) (text, report string, err error) {
				if doc.unsaved && w.Host.Seen(doc.real) == "" {
					return "", "", fmt.Errorf("%s has unsaved changes in the editor, so nothing was written; read it first, and keep them", doc.path)
				}
				if doc.encoding.Marked() || doc.mark != "" {
					in.Content = strings.TrimPrefix(in.Content, charset.MarkUTF8) // or it would have two
				}
				return textedit.LikeLines(in.Content, doc.text), fmt.Sprintf("Wrote %s.", w.short(doc.path)), nil
			})
		},
	}.Build()
}

// A rewrite returns a document's new text, and what to tell the model.
type rewrite func(document) (text, report string, err error)

func (w *Workspace) prepareChange(ctx context.Context, path string, change rewrite) (tool.Action, error) {
	f := w.file(path)
	action := tool.Action{Needs: []tool.Need{{Access: tool.Write, Target: f.path}}}
	doc, err := w.load(ctx, f)
	if err == nil {
		err = w.checkWritable(doc)
	}
	var text, report string
	if seen := w.Host.Seen(f.real); err == nil && doc.exists && seen != "" && seen != digest(doc.text) {
		err = fmt.Errorf("%s has changed since you read it, so nothing was written; read it again", f.path)
	}
	if err == nil {
		text, report, err = change(doc)
	}
	if err == nil {
		_, err = doc.encoding.Encode(text)
	}
	if err == nil {
		action.Diffs = []session.Diff{diff(doc, text)}
		action.Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			return tool.Text(report), w.apply(ctx, call.ID(), doc, text)
		}
		return action, nil
	}
	if w.Host.Policy().Judge(readNeed(f.path)).Free() {
		return action, err
	}
	// The refusal quotes the file, which the model may not read without leave.
	action.Run = func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, err }
	return action, nil
}

// maxDiff is the size up to which a diff holds the whole file, as editors expect.
const maxDiff = 64 << 10

func diff(doc document, text string) session.Diff {
	was, is, line := textedit.Changed(doc.text, text)
	if len(doc.text)+len(text) <= maxDiff {
		was, is = doc.text, text
	}
	return session.Diff{Path: doc.path, Line: line, Old: was, New: is, Created: !doc.exists}
}

// apply writes a change that the user has agreed to, if it is still that change.
func (w *Workspace) apply(ctx context.Context, call string, shown document, text string) error {
	doc, err := w.load(ctx, shown.file)
	if err == nil {
		err = w.checkWritable(doc)
	}
	if err != nil {
		return err
	}
	if doc.exists != shown.exists || doc.text != shown.text {
		return fmt.Errorf("%s changed while the user was being asked, so nothing was written; read it again", doc.path)
	}
	// The way back is on disk before the file changes. It is bytes, since an
	// edit can take away all that told the encoding.
	change := session.FileChanged{Call: call, Path: doc.path, Before: doc.bytes(), Created: !doc.exists}
	doc.text = text
	change.After = stamp(doc.bytes())
	if err := w.Host.Commit(change); err != nil {
		return fmt.Errorf("nothing was written, since it could not be undone: %w", err)
	}
	if err := w.save(ctx, doc); err != nil {
		return err
	}
	// An editor may format as it saves, and that is part of this change.
	if saved, err := w.load(ctx, doc.file); err == nil && saved.exists && stamp(saved.bytes()) != change.After {
		w.Host.Record(session.FileChanged{Call: call, Path: doc.path, Before: doc.bytes(), After: stamp(saved.bytes())})
		doc = saved
	}
	w.Host.Record(session.FileSeen{Path: doc.real, Digest: digest(doc.text)})
	return nil
}

// Tracking counts what run does to these files as part of a call's change, so
// that it neither stands in the way of an undo nor makes the next edit stale.
func (w *Workspace) Tracking(ctx context.Context, call string, paths []string, run func()) {
	var docs []document
	for _, path := range paths {
		if doc, err := w.load(ctx, w.file(path)); err == nil {
			docs = append(docs, doc)
		}
	}
	run()
	for _, doc := range docs {
		if now, err := w.load(ctx, doc.file); err == nil && now.exists && stamp(now.bytes()) != stamp(doc.bytes()) {
			w.Host.Record(session.FileChanged{Call: call, Path: doc.path, Before: doc.bytes(), After: stamp(now.bytes())})
			w.Host.Record(session.FileSeen{Path: doc.real, Digest: digest(now.text)})
		}
	}
}
