package model

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"charm.land/fantasy"

	"github.com/belay/belay/internal/plaintext"
)

const (
	// minBulk is the size from which a part bypasses the SDK.
	minBulk = 32 << 10
	// chunkSize is a multiple of three, so that base64 pads only the last chunk.
	chunkSize = 48 << 10
	// indexDigits makes a placeholder 32 characters, which is base64 without padding.
	indexDigits = 6
)

// A bulk holds a request's images and long texts while the SDK encodes the rest. An SDK
// copies each of them a dozen times, so it gets placeholders, and they are encoded
// piece by piece as the request is sent.
type bulk struct {
	prefix string // of each placeholder; random, so that no content has it
	parts  []bulkPart
}

// A bulkPart is the content of a JSON string, without its quotes.
type bulkPart struct {
	size int64
	open func() io.Reader
}

// takeBulk replaces the large parts of the user's messages with placeholders.
func takeBulk(prompt fantasy.Prompt) *bulk {
	b := &bulk{prefix: rand.Text()[:32-indexDigits]}
	for _, message := range prompt {
		if message.Role != fantasy.MessageRoleUser {
			continue
		}
		for i, part := range message.Content {
			message.Content[i] = b.take(part)
		}
	}
	return b
}

func (b *bulk) take(part fantasy.MessagePart) fantasy.MessagePart {
	if file, ok := part.(fantasy.FilePart); ok && len(file.Data) >= minBulk {
		file.Data, _ = base64.StdEncoding.DecodeString(b.add(inBase64(file.Data))) // the SDK encodes it back
		return file
	}
	if text, ok := part.(fantasy.TextPart); ok && len(text.Text) >= minBulk {
		text.Text = b.add(escaped(text.Text))
		return text
	}
	return part
}

func (b *bulk) add(part bulkPart) (placeholder string) {
	b.parts = append(b.parts, part)
	return fmt.Sprintf("%s%0*d", b.prefix, indexDigits, len(b.parts)-1)
}

// restore gives the request a body in which the parts replace their placeholders.
func (b *bulk) restore(r *http.Request) error {
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	pieces := bytes.Split(body, []byte(b.prefix))
	all := []bulkPart{verbatim(pieces[0])}
	for _, piece := range pieces[1:] {
		index, err := strconv.Atoi(string(piece[:min(indexDigits, len(piece))]))
		if err != nil || index >= len(b.parts) {
			return errors.New("the provider's library has changed the placeholder of an image or a long text")
		}
		all = append(all, b.parts[index], verbatim(piece[indexDigits:]))
	}
	r.ContentLength = 0
	for _, part := range all {
		r.ContentLength += part.size
	}
	r.GetBody = func() (io.ReadCloser, error) {
		readers := make([]io.Reader, len(all))
		for i, part := range all {
			readers[i] = part.open()
		}
		return io.NopCloser(io.MultiReader(readers...)), nil
	}
	r.Body, err = r.GetBody()
	return err
}

func verbatim(data []byte) bulkPart {
	return bulkPart{int64(len(data)), func() io.Reader { return bytes.NewReader(data) }}
}

func inBase64(data []byte) bulkPart {
	return bulkPart{int64(base64.StdEncoding.EncodedLen(len(data))), func() io.Reader {
		rest, chunk := data, []byte(nil)
		return plaintext.NewChunkReader(func() ([]byte, error) {
			n := min(chunkSize, len(rest))
			if n == 0 {
				return nil, io.EOF
			}
			chunk, rest = base64.StdEncoding.AppendEncode(chunk[:0], rest[:n]), rest[n:]
			return chunk, nil
		})
	}}
}

func escaped(text string) bulkPart {
	open := func() io.Reader {
		rest, quoted := text, new(bytes.Buffer)
		return plaintext.NewChunkReader(func() ([]byte, error) {
			n := plaintext.Boundary(rest, chunkSize)
			if n == 0 {
				return nil, io.EOF
			}
			quoted.Reset()
			encodeTo(quoted, rest[:n])
			rest = rest[n:]
			return quoted.Bytes()[len(`"`) : quoted.Len()-len("\"\n")], nil
		})
	}
	size, _ := io.Copy(io.Discard, open()) // neither fails
	return bulkPart{size, open}
}
