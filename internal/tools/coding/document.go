package coding

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/text/charset"
	"github.com/belay/belay/internal/tools/textedit"
)

// A document is a text file as the user sees it: the editor's buffer if there
// is one, else the disk.
type document struct {
	file
	exists   bool
	text     string
	encoding textedit.Encoding
	// mark is the byte order mark, if the editor takes it for part of the text.
	mark string
	// direct is set if the file is written to disk, and not through the editor.
	direct bool
	// conflict is set if text is the disk's, and the editor has other unsaved text.
	conflict bool
	// unsaved is set if text is the editor's, and the disk does not have it.
	unsaved bool
	// editorErr is why the editor gave no text for a file that it may have open.
	editorErr error
	readOnly  bool
	// mode is the permissions on disk, and zero if it is not there.
	mode fs.FileMode
}

// digest names a text whatever its line ends, which editors change as they read.
func digest(text string) string { return stamp([]byte(strings.ReplaceAll(text, "\r\n", "\n"))) }

// stamp names a file's very bytes.
func stamp(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// decode takes a file's bytes. Those of a binary file are kept as they are.
func (d *document) decode(data []byte) (err error) {
	d.text, d.encoding, err = textedit.Decode(data)
	if err != nil {
		d.text, err = string(data), fmt.Errorf("%s is %w, of %d bytes", d.path, err, len(data))
	}
	d.direct = d.direct || err != nil || !d.encoding.IsUTF8() || !utf8.ValidString(d.text)
	return err
}

func (d *document) bytes() []byte {
	data, _ := d.encoding.Encode(d.text) // text was decoded by it, or checked against it
	return data
}

// documents loads and saves files, through the editor where there is one.
type documents struct {
	editor  func() Editor
	buffers buffers
}

// load returns a document that does not exist, and no error, for a missing file.
func (ds *documents) load(ctx context.Context, f file) (document, error) {
	doc := document{file: f, direct: !f.inProject}
	data, info, err := f.readAll()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return doc, err
	}
	doc.exists = err == nil
	if doc.exists {
		doc.mode, doc.readOnly = info.Mode().Perm(), info.Mode()&0o200 == 0
		if err := doc.decode(data); err != nil {
			return doc, err
		}
	}
	read := ds.editor().Read
	if read == nil || doc.direct {
		return doc, nil
	}
	buffer, err := read(ctx, f.path)
	if rest, ok := strings.CutPrefix(buffer, charset.MarkUTF8); ok {
		buffer, doc.mark = rest, charset.MarkUTF8
	}
	switch {
	case err != nil:
		doc.noteFailedRead(err)
		return doc, ctx.Err()
	case !doc.exists:
		if buffer != "" && !ds.buffers.wasSaved(f.real, digest(buffer)) { // else it has been deleted
			doc.text, doc.exists, doc.unsaved = buffer, true, true
		}
	default:
		shown, stored := digest(buffer), digest(doc.text)
		stale, unsaved := ds.buffers.compare(f.real, shown, stored, info.ModTime())
		doc.conflict, doc.direct = stale && unsaved, stale
		// Where the two agree, only the disk is sure to have the true line ends.
		if !stale && shown != stored {
			doc.text, doc.unsaved = buffer, true
		}
	}
	return doc, nil
}

// noteFailedRead leaves the disk's text standing, and decides how the file may
// still be written.
func (d *document) noteFailedRead(err error) {
	switch {
	case errors.Is(err, fault.ErrEditorAway):
		d.direct = true
	case errors.Is(err, fs.ErrNotExist):
		// An editor that does not find a file that exists would not write it either.
		d.direct = d.exists
	case d.exists:
		d.editorErr = err
	default:
		// Some editors fail like this for every new file. Making it on disk leaves
		// alone any buffer that there is.
		d.direct = true
	}
}

// checkWritable refuses a change that could cost the user unsaved text. It also
// refuses to replace a read-only file, which a rename would do without a word;
// an editor decides that for itself.
func (ds *documents) checkWritable(doc document) error {
	switch {
	case doc.editorErr != nil:
		return fmt.Errorf("the editor did not give its text of %s, which may have unsaved changes, so nothing was written; try again, or tell the user: %w", doc.path, doc.editorErr)
	case doc.conflict:
		return fmt.Errorf("%s has changed on disk, and has unsaved changes in the editor too; ask the user to save or reload it", doc.path)
	case doc.readOnly && (doc.direct || ds.editor().Write == nil):
		return fmt.Errorf("%s is read-only, so nothing was written; ask the user whether to make it writable", doc.path)
	}
	return nil
}

// save writes through the editor where it can, so that its buffer and its own
// undo keep up.
func (ds *documents) save(ctx context.Context, doc document) error {
	if err := ds.checkWritable(doc); err != nil {
		return err
	}
	if err := doc.makeFolder(); err != nil {
		return err
	}
	write := ds.editor().Write
	if write == nil || doc.direct {
		return doc.replace(doc.bytes())
	}
	err := write(ctx, doc.path, doc.mark+doc.text)
	outsideProject := !doc.exists && errors.Is(err, fs.ErrNotExist)
	if outsideProject || errors.Is(err, fault.ErrEditorAway) && !doc.readOnly {
		return doc.replace(doc.bytes())
	}
	if err != nil {
		return fmt.Errorf("the editor did not write %s: %w", doc.path, err)
	}
	if !doc.exists {
		ds.buffers.forget(doc.real) // its buffer is no longer that of a deleted file
	}
	return nil
}
