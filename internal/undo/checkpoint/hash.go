package checkpoint

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
)

// A Hash identifies a content as git would, in raw bytes. belay's own copies use SHA-1, and a
// repository's blobs SHA-1 or SHA-256.
type Hash string

func (n Hash) String() string { return hex.EncodeToString([]byte(n)) }

func (n Hash) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

func (n *Hash) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(string(text))
	*n = Hash(raw)
	return err
}

// ParseHash returns "" for git's null hash, which is all zeros.
func ParseHash(text string) Hash {
	raw, err := hex.DecodeString(text)
	if err != nil || len(bytes.Trim(raw, "\x00")) == 0 {
		return ""
	}
	return Hash(raw)
}

// newHash starts the hash of a content of this size, of the same algorithm as like.
func newHash(like Hash, size int64) hash.Hash {
	h := sha1.New()
	if len(like) == sha256.Size {
		h = sha256.New()
	}
	_, _ = fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// HashOf hashes a content, by the same algorithm as like. For an empty like, that is SHA-1.
func HashOf(content io.ReadSeeker, like Hash) (Hash, error) {
	size, err := rewind(content)
	if err != nil {
		return "", err
	}
	h := newHash(like, size)
	_, err = io.Copy(h, content)
	return Hash(h.Sum(nil)), err
}

// rewind goes to the start of a content, and returns its size.
func rewind(content io.Seeker) (int64, error) {
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	return size, err
}

// MatchBlob reports whether git's blob is this content, and whether it is so only with
// LF in the place of each CRLF, as under core.autocrlf. own is the content's hash.
func MatchBlob(content io.ReadSeeker, own, blob Hash) (same, crlf bool) {
	if len(own) != len(blob) {
		own, _ = HashOf(content, blob) // what cannot be read matches nothing
	}
	if own == blob {
		return true, false
	}
	size, err := copyAsLF(io.Discard, content)
	if err != nil {
		return false, false
	}
	h := newHash(blob, size)
	_, err = copyAsLF(h, content)
	same = err == nil && Hash(h.Sum(nil)) == blob
	return same, same
}

var errBareLF = errors.New("a line does not end in CRLF")

// copyAsLF copies a whole content with LF for each CRLF. It fails at a bare LF,
// since converting back would not give the same bytes.
func copyAsLF(out io.Writer, content io.ReadSeeker) (size int64, err error) {
	if _, err := rewind(content); err != nil {
		return 0, err
	}
	const longestLine = 1 << 20
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, longestLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for lines.Scan() {
		line, isCRLF := bytes.CutSuffix(lines.Bytes(), []byte("\r\n"))
		if isCRLF {
			line = append(line, '\n')
		} else if line[len(line)-1] == '\n' {
			return 0, errBareLF
		}
		n, _ := out.Write(line) // a hash does not fail
		size += int64(n)
	}
	return size, lines.Err()
}
