package acpserver

import (
	"context"
	"encoding/json"
	"io"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// An editor is the other end of the connection, as far as belay sends to it.
type editor struct {
	// protocol is set by the first initialize, on the goroutine that reads, and
	// greeting is that request's params.
	protocol
	greeting json.RawMessage
	// hosted is set if the sessions outlive this connection.
	hosted bool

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

// ask makes a request. That a host's client has gone is no answer: the session is about
// to end ctx, and to put the request to its next client.
func ask[R, P any](ctx context.Context, e *editor, method string, params P) (R, error) {
	result, err := jsonrpc.CallOrWithdraw[R](ctx, e.requests, method, params)
	if err != nil && e.hosted && e.out.Refuses() {
		<-ctx.Done()
		return result, ctx.Err()
	}
	return result, err
}

// tell says something of the connection itself in a session's conversation.
func (e *editor) tell(sessionID, text string) {
	if e.can.notices {
		e.update(sessionID, noticeUpdate{Kind: "notice", Severity: session.LevelWarning, Title: text})
		return
	}
	notice := view.Notice(session.Notice{Level: session.LevelWarning, Text: text})
	e.update(sessionID, e.encode.chunk("agent_message_chunk", "", "\n\n"+notice+"\n\n"))
}

// close waits until what is queued has been written, or ctx ends.
func (e *editor) close(ctx context.Context) {
	e.out.Close(ctx)
	e.requests.Disconnect()
}
