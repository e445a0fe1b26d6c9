package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

// Below both limits, copying the changed files is quicker than asking whether git has them.
const fewFiles, fewBytes = 64, 1 << 20

// maxLeftToGit is the size of the largest file that is left to git, from which it comes in one piece.
const maxLeftToGit = 128 << 20

// readContents hashes the contents that may have changed, and copies those that git lacks. A file of
// which no copy can be kept gets no hash.
func (s *scan) readContents(ctx context.Context) error {
	if len(s.unread) == 0 {
		return nil
	}
	var size int64
	for _, v := range s.unread {
		if v.before != nil && !v.inGit {
			size += v.node.Size
		}
	}
	asksGit := s.isFirst || len(s.unread) > fewFiles || size > fewBytes
	inParallel(ctx, len(s.unread), func(i int) {
		switch v := s.unread[i]; {
		case v.node.Kind == Objects:
			v.node.Object = s.store.mirror.add(v.path, s.copyBudget)
		case asksGit && v.before != nil && v.repo != nil && !v.inGit:
			nameFromGit(ctx, v)
		}
	})
	s.copyRest(ctx)
	return ctx.Err()
}

// copyRest copies as many files as the copyBudget has room for, the smallest first.
func (s *scan) copyRest(ctx context.Context) {
	rest := slices.DeleteFunc(s.unread, func(v visit) bool { return v.node.Object != "" || v.node.Kind == Objects })
	if len(rest) == 0 {
		return
	}
	// Of the rest of a repository, only what someone may have typed is worth the room.
	rest = slices.DeleteFunc(rest, func(v visit) bool { return v.node.Size > smallFile && !v.inGit && !s.own.holds(v.path) })
	slices.SortFunc(rest, func(a, b visit) int { return cmp.Compare(a.node.Size, b.node.Size) })
	room := s.copyBudget
	s.tree.each(func(n *node) {
		if n.Kind.HasContent() && n.Object != "" && n.Blob == "" {
			room -= n.Size
		}
	})
	for i, v := range rest {
		// Small files may take as much again, so that a large one does not crowd them out.
		room -= v.node.Size
		if room < 0 && v.node.Size > smallFile || room < -s.copyBudget {
			rest = rest[:i]
			break
		}
	}
	for _, v := range rest {
		if v.before == nil { // it is as it was, and gets its copy only now
			s.record(v, v.path, v.node.Entry, v.node)
		}
	}
	inParallel(ctx, len(rest), func(i int) {
		v := rest[i]
		_ = withContent(v.path, v.node.Stat, func(content io.ReadSeeker) (err error) { // the file then counts as unprotected
			v.node.Object, err = s.store.put(content)
			return err
		})
	})
}

// nameFromGit points a file's entry at git's blob if the index has the same content, so that it
// needs no copy.
func nameFromGit(ctx context.Context, v visit) {
	blob := v.repo.blob(ctx, v.path)
	if blob == "" || v.node.Size == 0 || v.node.Size > maxLeftToGit { // the index may name an empty blob that git lacks
		return
	}
	_ = withContent(v.path, v.node.Stat, func(content io.ReadSeeker) error { // then it is copied, or counts as unprotected
		own, err := HashOf(content, "")
		if same, crlf := MatchBlob(content, own, blob); same && err == nil {
			if own == blob {
				blob = own // one string in memory
			}
			v.node.Object, v.node.Blob, v.node.CRLF = own, blob, crlf
		}
		return err
	})
}

// smallFile is the size up to which a file is read in one piece.
const smallFile = 256 << 10

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// withContent calls use with a file's bytes, or with where a link leads.
func withContent(path string, stat Stat, use func(io.ReadSeeker) error) error {
	if stat.Kind == Link {
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return use(strings.NewReader(target))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if stat.Size > smallFile {
		return use(file)
	}
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(file); err != nil {
		return err
	}
	return use(bytes.NewReader(buffer.Bytes()))
}
