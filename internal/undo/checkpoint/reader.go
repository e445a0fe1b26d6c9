package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// Why a content cannot be read.
var (
	errNoCopy  = errors.New("it was too large or could not be read, so belay has no copy of it")
	errDamaged = errors.New("belay's copy of it is damaged, or was removed for space")
)

// A Reader gives the contents that checkpoints name. It is for one goroutine, and must be closed.
type Reader struct {
	ctx   context.Context
	store *store
	// objects is the folder of the copies.
	objects string
	// blobs holds the readers of the mirror, by the length of their hashes.
	blobs map[int]*blobReader
}

func newReader(ctx context.Context, s *store) *Reader {
	return &Reader{ctx: ctx, store: s, objects: s.path("objects"), blobs: map[int]*blobReader{}}
}

// Close ends the git processes that the reader has started.
func (r *Reader) Close() {
	for _, blobs := range r.blobs {
		blobs.close()
	}
	clear(r.blobs)
}

// InMemory returns a content that needs no closing.
func InMemory(data []byte) io.ReadSeekCloser { return memoryContent{bytes.NewReader(data)} }

type memoryContent struct{ *bytes.Reader }

func (memoryContent) Close() error { return nil }

// Open returns an entry's content, once it has checked that against its hash.
func (r *Reader) Open(e Entry) (io.ReadSeekCloser, error) {
	if e.Object == "" {
		return nil, errNoCopy
	}
	content, err := r.find(e)
	if err != nil {
		return nil, cmp.Or(r.ctx.Err(), errDamaged)
	}
	name, err := HashOf(content, e.Object)
	if _, seekErr := rewind(content); name != e.Object || err != nil || seekErr != nil {
		_ = content.Close()
		return nil, errDamaged
	}
	return content, nil
}

func (r *Reader) find(e Entry) (io.ReadSeekCloser, error) {
	file, err := os.Open(filepath.Join(r.objects, e.Object.String()))
	if err == nil || e.Blob == "" {
		return file, err
	}
	if r.blobs[len(e.Blob)] == nil {
		blobs, err := startBlobReader(r.ctx, r.store.mirror, e.Blob)
		if err != nil {
			return nil, err
		}
		r.blobs[len(e.Blob)] = blobs
	}
	data, err := r.blobs[len(e.Blob)].read(e.Blob)
	if e.CRLF {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	return InMemory(data), err
}

// Refs returns the content of a [Refs] entry. It fails if the repository could not be read then.
func (r *Reader) Refs(e Entry) (list RefList, err error) {
	content, err := r.Open(e)
	if err != nil {
		return list, err
	}
	defer content.Close()
	err = json.NewDecoder(content).Decode(&list)
	return list, err
}

// RestoreObjects puts back the files that a change has taken from a folder of [Objects],
// and counts them. It removes nothing.
func (r *Reader) RestoreObjects(c Change) (int, error) { return r.store.mirror.restore(c) }

// A blobReader is a running `git cat-file`.
type blobReader struct {
	in    io.WriteCloser
	out   *bufio.Reader
	close func()
}

func startBlobReader(ctx context.Context, m mirror, like Hash) (*blobReader, error) {
	repo, err := m.git(like)
	if err != nil {
		return nil, err
	}
	repo.Env = append(repo.Env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strconv.Quote(m.removalFolder()))
	cmd, err := repo.Command(ctx, "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	return &blobReader{in: in, out: bufio.NewReader(out), close: func() {
		_, _ = in.Close(), out.Close()
		_ = cmd.Wait() // each content that it has given was checked
	}}, cmd.Start()
}

func (b *blobReader) read(name Hash) ([]byte, error) {
	if _, err := fmt.Fprintln(b.in, name); err != nil {
		return nil, err
	}
	header, err := b.out.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, name.String()+" blob %d", &size); err != nil {
		return nil, fmt.Errorf("git has answered %q", header)
	}
	data := make([]byte, size+1) // and a line end
	_, err = io.ReadFull(b.out, data)
	return data[:size], err
}
