package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// An editor is the other end of the connection, as far as belay sends to it.
//
// Requests to it go through the SDK, which is fed only their answers.
type editor struct {
	// protocol is set by the first initialize, on the goroutine that reads.
	protocol

	out      *jsonrpc.Writer
	requests *acp.Connection
	answers  *io.PipeWriter
}

func newEditor(out io.Writer) *editor {
	e := &editor{out: jsonrpc.NewWriter(out)}
	var answers *io.PipeReader
	answers, e.answers = io.Pipe()
	e.requests = acp.NewConnection(nil, e.out, answers)
	e.requests.SetLogger(slog.New(slog.DiscardHandler))
	return e
}

func (e *editor) initialized() bool { return e.encode != nil }

func (e *editor) update(sessionID string, u update) {
	e.out.Send(jsonrpc.Notify(acp.ClientMethodSessionUpdate, struct {
		target
		Update update `json:"update"`
	}{target{sessionID}, u}))
}

// maxAnswer stays under the line length at which the SDK closes its connection.
const maxAnswer = 9 << 20

func (e *editor) passAnswer(m jsonrpc.Message) {
	if m.ID == nil || string(m.ID) == "null" {
		return // an editor's complaint about a line, which no request waits for
	}
	line, err := json.Marshal(m)
	if err != nil || len(line) > maxAnswer {
		line, _ = json.Marshal(jsonrpc.Response(m.ID, nil, errors.New("the editor's answer is longer than 9 MiB")))
	}
	_, _ = e.answers.Write(append(line, '\n')) // it fails only during shutdown
}

// close waits until what is queued has been written, or ctx ends.
func (e *editor) close(ctx context.Context) {
	e.out.Close(ctx)
	_ = e.answers.Close()
	<-e.requests.Done()
}
