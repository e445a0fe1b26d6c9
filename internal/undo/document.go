package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/tools/textedit"
)

// A Document is a text file as the user sees it: the editor's buffer if there
// is one, else the disk.
type Document struct {
	File
	Exists   bool
	Text     string
	Encoding textedit.Encoding
	// Conflict is set if Text is the disk's, and the editor has other unsaved text.
	Conflict bool
	// Unsaved is set if Text is the editor's, and the disk does not have it.
	Unsaved bool
	// EditorErr is why the editor gave no text for a file that it may have open.
	EditorErr error

	// bom is the byte order mark, if the editor takes it for part of the text.
	bom string
	// bypassEditor is set if the file is written to disk, and not through the editor.
	bypassEditor bool
	readOnly     bool
	// mode is the permissions on disk, and zero if it is not there.
	mode fs.FileMode
}

// HasBOM reports whether the file starts with a byte order mark, which Text lacks.
func (d *Document) HasBOM() bool { return d.Encoding.Marked() || d.bom != "" }

// Digest hashes a text without regard to its line ends, which editors change as they read.
func Digest(text string) string { return contentHash([]byte(strings.ReplaceAll(text, "\r\n", "\n"))) }

// contentHash hashes a file's exact bytes.
func contentHash(data []byte) string { return fold.ContentHash(data) }

// Hash is that of the bytes that the document has, or would have once it is saved.
func (d *Document) Hash() string {
	if !d.Exists {
		return fold.NoFile
	}
	return contentHash(d.bytes())
}

// decode takes a file's bytes. Those of a binary file are kept as they are.
func (d *Document) decode(data []byte) (err error) {
	d.Text, d.Encoding, err = textedit.Decode(data)
	if err != nil {
		d.Text, err = string(data), fmt.Errorf("%s is %w, of %d bytes", d.Path, err, len(data))
	}
	d.bypassEditor = d.bypassEditor || err != nil || !d.Encoding.IsUTF8() || !utf8.ValidString(d.Text)
	return err
}

func (d *Document) bytes() []byte {
	data, _ := d.Encoding.Encode(d.Text) // text was decoded by it, or checked against it
	return data
}

// Documents loads and saves files, through the editor where there is one.
type Documents struct {
	folders func() []string
	editor  func() Editor
	buffers *buffers
	// unseen is nil for files that no editor has open.
	unseen *unseenEdits
}

// LoadFromDisk is [Documents.Load] without the editor.
func LoadFromDisk(f File) (Document, error) {
	doc, _, err := readDocument(f)
	return doc, err
}

func readDocument(f File) (Document, fs.FileInfo, error) {
	doc := Document{File: f, bypassEditor: !f.InProject}
	data, info, err := f.readAll()
	if errors.Is(err, fs.ErrNotExist) {
		return doc, nil, nil
	}
	if err != nil {
		return doc, nil, err
	}
	doc.Exists = true
	doc.mode, doc.readOnly = info.Mode().Perm(), info.Mode()&0o200 == 0
	err = doc.decode(data)
	return doc, info, err
}

// Load returns a document that does not exist, and no error, for a missing file.
func (ds *Documents) Load(ctx context.Context, f File) (Document, error) {
	doc, info, err := readDocument(f)
	if err != nil {
		return doc, err
	}
	read := ds.editor().Read
	if read == nil || doc.bypassEditor {
		return doc, nil
	}
	buffer, err := read(ctx, f.Path)
	if rest, ok := strings.CutPrefix(buffer, plaintext.MarkUTF8); ok {
		buffer, doc.bom = rest, plaintext.MarkUTF8
	}
	switch {
	case err != nil:
		doc.noteFailedRead(err)
		return doc, ctx.Err()
	case !doc.Exists:
		if buffer != "" && !ds.buffers.wasSaved(f.Real, Digest(buffer)) { // else it has been deleted
			doc.Text, doc.Exists, doc.Unsaved = buffer, true, true
		}
	default:
		shown, stored := Digest(buffer), Digest(doc.Text)
		stale, unsaved := ds.buffers.compare(f.Real, shown, stored, info.ModTime())
		if lacksEdit, isOnlyOld := ds.unseen.check(ctx, f.Real, buffer, doc.Text); lacksEdit {
			stale, unsaved = true, unsaved && !isOnlyOld
		}
		doc.Conflict, doc.bypassEditor = stale && unsaved, stale
		// Where the two agree, only the disk is sure to have the true line ends.
		if !stale && shown != stored {
			doc.Text, doc.Unsaved = buffer, true
		}
	}
	return doc, nil
}

// noteFailedRead keeps the disk's text, and decides how the file may
// still be written.
func (d *Document) noteFailedRead(err error) {
	switch {
	case errors.Is(err, fault.ErrEditorAway):
		d.bypassEditor = true
	case errors.Is(err, fs.ErrNotExist):
		// An editor that does not find a file that exists would not write it either.
		d.bypassEditor = d.Exists
	case d.Exists:
		d.EditorErr = err
	default:
		// Some editors fail like this for every new file. Making it on disk leaves
		// alone any buffer that there is.
		d.bypassEditor = true
	}
}

// CheckWritable refuses a change that could cost the user unsaved text. It also
// refuses to replace a read-only file, which a rename would do without a word;
// an editor decides that for itself.
func (ds *Documents) CheckWritable(doc Document) error {
	switch {
	case doc.EditorErr != nil:
		return fmt.Errorf("the editor did not give its text of %s, which may have unsaved changes, so nothing was written; try again, or tell the user: %w", doc.Path, doc.EditorErr)
	case doc.Conflict:
		return fmt.Errorf("%s has changed on disk, and has unsaved changes in the editor too; ask the user to merge the two, or to reload it", doc.Path)
	case doc.readOnly && (doc.bypassEditor || ds.editor().Write == nil):
		return fmt.Errorf("%s is read-only, so nothing was written; ask the user whether to make it writable", doc.Path)
	}
	return nil
}

// save writes through the editor where it can, so that its buffer and its own
// undo keep up.
func (ds *Documents) save(ctx context.Context, doc Document) error {
	if err := ds.CheckWritable(doc); err != nil {
		return err
	}
	if err := doc.makeFolder(); err != nil {
		return err
	}
	write := ds.editor().Write
	if write == nil || doc.bypassEditor {
		return ds.saveToDisk(doc)
	}
	err := write(ctx, doc.Path, doc.bom+doc.Text)
	outsideProject := !doc.Exists && errors.Is(err, fs.ErrNotExist)
	if outsideProject || errors.Is(err, fault.ErrEditorAway) && !doc.readOnly {
		return ds.saveToDisk(doc)
	}
	if err != nil {
		return fmt.Errorf("the editor did not write %s: %w", doc.Path, err)
	}
	if !doc.Exists {
		ds.buffers.forget(doc.Real) // its buffer is no longer that of a deleted file
	}
	return nil
}

func (ds *Documents) saveToDisk(doc Document) error {
	if old, _, err := doc.readAll(); err == nil && doc.InProject {
		ds.unseen.noteEdit(doc.Real, old, doc.bytes())
	}
	return doc.rewrite(doc.bytes())
}
