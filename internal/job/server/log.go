package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/job"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// logPiece is how many bytes of a log are in memory for each reader.
const logPiece = 32 << 10

// logCutShort ends a log whose reading failed midway: by then it is too late for an error response.
const logCutShort = "\n[belay: the rest of this log could not be read; ask for it again]\n"

// A download is a method's answer that is too long to hold in memory.
type download func(context.Context) (*logAnswer, error)

// A logAnswer is the response to resources/read: JSON around a stream of text.
type logAnswer struct {
	before, after []byte
	text          io.ReadCloser
}

func (r *request) readLog(context.Context) (any, error) {
	params, err := jsonrpc.DecodeParams[struct {
		URI string `json:"uri"`
	}](r.params)
	if err != nil {
		return nil, err
	}
	notFound := jsonrpc.Errorf(mcp.RESOURCE_NOT_FOUND, "resource not found: a log is at %s until its task expires", logURI("{taskId}"))
	if r.modern() {
		notFound.Code = jsonrpc.InvalidParams
	}
	id := strings.TrimSuffix(strings.TrimPrefix(params.URI, logPrefix), logSuffix)
	if logURI(id) != params.URI {
		return nil, notFound
	}
	empty, err := json.Marshal(jsonrpc.Response(r.id, struct {
		cacheable
		Contents []block.Block `json:"contents"`
	}{r.uncached(), []block.Block{{URI: params.URI, MIME: logMIME, Text: new("")}}}, nil))
	if err != nil {
		return nil, err
	}
	// No string can hold these bytes, since its quotes would be escaped.
	textAt := bytes.LastIndex(empty, []byte(`"text":""`)) + len(`"text":"`)
	return download(func(ctx context.Context) (*logAnswer, error) {
		text, err := r.backend.Log(ctx, r.principal, id)
		if errors.Is(err, job.ErrNoTask) {
			return nil, notFound
		} else if err != nil {
			return nil, err
		}
		return &logAnswer{before: empty[:textAt], after: append(empty[textAt:], '\n'), text: text}, nil
	}), nil
}

// write sends the response as one line, and closes the log. It stops at a failed
// write, which the transport notices by itself.
func (a *logAnswer) write(ctx context.Context, to io.Writer) {
	defer a.text.Close()
	if _, err := to.Write(a.before); err != nil {
		return
	}
	piece := make([]byte, logPiece)
	for held := 0; ; {
		n, err := io.ReadFull(a.text, piece[held:])
		if ctx.Err() != nil {
			_ = writeEscaped(to, logCutShort)
			break
		}
		read := piece[:held+n]
		whole := plaintext.WholeRunes(read)
		if writeEscaped(to, string(read[:whole])) != nil {
			return
		}
		held = copy(piece, read[whole:])
		if err == io.EOF || err == io.ErrUnexpectedEOF { // a wrapped EOF is a failure of the store
			break
		}
		if err != nil {
			slog.Warn("a log was cut short", "error", err)
			_ = writeEscaped(to, logCutShort)
			break
		}
	}
	_, _ = to.Write(a.after)
}

// writeEscaped writes text as a part of a JSON string.
func writeEscaped(to io.Writer, text string) error {
	quoted, _ := json.Marshal(text) // a string cannot fail
	_, err := to.Write(quoted[1 : len(quoted)-1])
	return err
}
