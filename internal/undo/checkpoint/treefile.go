package checkpoint

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
)

// A tree is stored so that a command can be compared with it after a restart, and so that
// a new session need not read the project again. Its file has a header, and then batches of
// entries, of which a path's last one counts. It is a cache: one that is cut short, or is of
// another version, counts as none.
const treeFile = "scan"

// treeHeader names the store that has the tree's contents.
func treeHeader(project string) string { return "belay scan 2 " + project + "\n" }

// The flags of a stored entry.
const (
	flagRacy = 1 << iota
	flagCRLF
	flagOwnBlob // its Blob is its Object
)

func appendText(data []byte, text string) []byte {
	return append(binary.AppendVarint(data, int64(len(text))), text...)
}

func appendEntry(data []byte, path string, e Entry) []byte {
	var flags int64
	if e.Racy {
		flags |= flagRacy
	}
	if e.CRLF {
		flags |= flagCRLF
	}
	if e.Blob == e.Object {
		flags, e.Blob = flags|flagOwnBlob, ""
	}
	data = appendText(data, path)
	for _, number := range [...]int64{int64(e.Kind), int64(e.Mode), e.Size, e.Modified, e.Changed, int64(e.Inode), int64(e.Owner), int64(e.Group), flags} {
		data = binary.AppendVarint(data, number)
	}
	return appendText(appendText(data, string(e.Object)), string(e.Blob))
}

// endOfBatch is an empty path.
var endOfBatch = appendText(nil, "")

// write replaces the file with the whole tree.
func (t *tree) write(path, project string) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10) // Flush reports its errors
	_, _ = out.WriteString(treeHeader(project))
	for path, n := range t.all() {
		_, _ = out.Write(appendEntry(out.AvailableBuffer(), path, n.Entry))
	}
	for top, listing := range t.refs {
		_, _ = out.Write(appendEntry(nil, top, refsEntry(listing)))
	}
	_, _ = out.Write(endOfBatch)
	if err := errors.Join(out.Flush(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// appendChanges adds a batch to a tree's file. If that fails, the file is as it was.
func appendChanges(path string, changes []Change) error {
	var data []byte
	for _, c := range changes {
		data = appendEntry(data, string(c.Path), c.After)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if _, err := file.Write(append(data, endOfBatch...)); err != nil {
		return errors.Join(err, file.Truncate(end))
	}
	return nil
}

// A treeReader keeps its first error.
type treeReader struct {
	in  *bufio.Reader
	err error
}

func (r *treeReader) number() (n int64) {
	if r.err == nil {
		n, r.err = binary.ReadVarint(r.in)
	}
	return n
}

func (r *treeReader) text(size int64) string {
	if r.err != nil {
		return ""
	}
	var data []byte
	data, r.err = r.in.Peek(int(size))
	defer r.in.Discard(len(data)) //nolint:errcheck // they are in the buffer
	return string(data)
}

func (r *treeReader) entry() (e Entry) {
	e.Kind, e.Mode, e.Size = Kind(r.number()), fs.FileMode(r.number()), r.number()
	e.Modified, e.Changed, e.Inode = r.number(), r.number(), uint64(r.number())
	e.Owner, e.Group = uint32(r.number()), uint32(r.number())
	flags := r.number()
	e.Object, e.Blob = Hash(r.text(r.number())), Hash(r.text(r.number()))
	e.Racy, e.CRLF = flags&flagRacy != 0, flags&flagCRLF != 0
	if flags&flagOwnBlob != 0 {
		e.Blob = e.Object
	}
	return e
}

// readTree returns nil if the file is no whole tree. It also counts the file's entries.
func readTree(path, project string) (t *tree, entries int) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0
	}
	defer file.Close()
	r := treeReader{in: bufio.NewReaderSize(file, 64<<10)}
	if header := treeHeader(project); r.text(int64(len(header))) != header {
		return nil, 0
	}
	for t = newTree(); r.err == nil; entries++ {
		if path := r.text(r.number()); path != "" {
			if e := r.entry(); int(e.Kind) < len(kindNames) {
				t.set(path, e)
			}
		} else if _, end := r.in.Peek(1); r.err == nil && errors.Is(end, io.EOF) {
			return t, entries
		}
	}
	return nil, 0
}
