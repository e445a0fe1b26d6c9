package acpserver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// An editor is the sending side of the connection: notifications and requests to the client.
type editor struct {
	// negotiated is set by the first initialize, on the goroutine that reads.
	negotiated
	// initializeParams are that request's, to repeat to other hosts.
	initializeParams json.RawMessage
	// inHost is set if this process is a host, whose sessions outlive the connection.
	inHost bool
	// hangUp ends the connection.
	hangUp func()

	out      *jsonrpc.Writer
	requests *jsonrpc.Client
}

func newEditor(out io.Writer) *editor {
	writer := jsonrpc.NewWriter(out)
	return &editor{out: writer, requests: jsonrpc.NewServerClient(writer)}
}

func (e *editor) initialized() bool { return e.encode != nil }

func (e *editor) update(sessionID string, u update) {
	e.out.Send(jsonrpc.Notify(acp.ClientMethodSessionUpdate, struct {
		target
		Update update `json:"update"`
	}{target{sessionID}, u}))
}

// ask makes a request of the editor. In a host, a disconnect must not count as an answer. ask then
// waits until the session ends ctx, and the session asks its next client.
func ask[R, P any](ctx context.Context, e *editor, method string, params P) (R, error) {
	result, err := jsonrpc.CallOrWithdraw[R](ctx, e.requests, method, params)
	if err != nil && e.inHost && e.out.Refuses() {
		<-ctx.Done()
		return result, ctx.Err()
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == extension.Cancelled {
		err = context.Canceled
	}
	return result, err
}

// warn shows a warning about the connection in a session's conversation. It is not logged.
func (e *editor) warn(sessionID, text string) {
	if e.can.notices {
		e.update(sessionID, noticeUpdate{Kind: "notice", Severity: session.LevelWarning, Title: text})
		return
	}
	notice := view.Notice(session.Notice{Level: session.LevelWarning, Text: text})
	e.update(sessionID, e.encode.chunk("agent_message_chunk", "", "\n\n"+notice+"\n\n"))
}

// drop ends the connection of an editor that is too far behind. It can load its sessions again.
func (e *editor) drop() {
	slog.Warn("a client has stopped reading, and is dropped")
	e.out.Refuse()
	e.hangUp()
}

// close waits until what is queued has been written, or ctx ends.
func (e *editor) close(ctx context.Context) {
	e.out.Close(ctx)
	e.requests.Disconnect()
}

func (e *editor) wireError(about target, err error) *jsonrpc.Error {
	wire := &jsonrpc.Error{Code: jsonrpc.InternalError, Message: redact.String(err.Error())}
	switch {
	case errors.As(err, &wire):
	case errors.Is(err, agent.ErrNotFound), errors.Is(err, agent.ErrClosed):
		wire.Code = extension.NotFound
		wire.Data, _ = json.Marshal(about)
	case errors.Is(err, agent.ErrInvalid):
		wire.Code = jsonrpc.InvalidParams
	case errors.Is(err, context.Canceled):
		wire.Code = extension.Cancelled
	case errors.Is(err, agent.ErrNoKey), errors.Is(err, fault.ErrWrongKey) && e.can.records == nil:
		wire.Code = extension.AuthRequired
	case e.can.records == nil: // editors know only the codes above
	case errors.Is(err, agent.ErrSettings):
		wire.Code = extension.BadSettings
	case errors.Is(err, fault.ErrHeld):
		wire.Code = extension.Held
	}
	return wire
}
