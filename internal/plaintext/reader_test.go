package plaintext

import (
	"io"
	"testing"
	"testing/iotest"
)

func TestChunkReaderSkipsEmptyChunksAndKeepsTheLast(t *testing.T) {
	chunks := []string{"one ", "", "two ", "three"}
	r := NewChunkReader(func() (chunk []byte, err error) {
		chunk, chunks = []byte(chunks[0]), chunks[1:]
		if len(chunks) == 0 {
			err = io.EOF
		}
		return chunk, err
	})
	if err := iotest.TestReader(r, []byte("one two three")); err != nil {
		t.Error(err)
	}
}

func TestWholeRunes(t *testing.T) {
	for text, want := range map[string]int{
		"": 0, "a": 1, "aé": 3, "a\xc3": 1, "a\xf0\x9f\x98": 1, "a😀": 5,
		"a\xff": 2, "\x80\x80\x80\x80\x80\x80": 6, // no later byte could complete these
	} {
		if got := WholeRunes(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}
