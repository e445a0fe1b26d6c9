// Package remote owns a session in a host, as belay's own commands drive it.
package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/agent"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// ErrHostEnded is the error of a request whose host has gone.
var ErrHostEnded = errors.New("the belay process that held the session has ended")

// ErrReplaced is for a command to end with once [agent.Frontend.Replaced] has been called.
var ErrReplaced = errors.New("another client has taken the session over")

// Options say which session to open, and how.
type Options struct {
	// ID is empty for a new session. Dir is [agent.SessionOptions.Dir].
	ID, Dir string
	// Replay shows the frontend the whole log before Open returns.
	Replay bool
	// Frontend's Show, Status, Output, Changed and Replaced are called one at a time, and
	// must not wait for a method of the session. Without Permit or Ask, such a request
	// waits for the next client. ReadFile and WriteFile are not used.
	Frontend agent.Frontend
	// NoQuestions says that there is no one to ask, so that a question does not wait.
	NoQuestions bool
}

// A Session is safe for concurrent use.
type Session struct {
	id     string
	conn   *net.UnixConn
	client *jsonrpc.Client
	front  agent.Frontend
	menus  atomic.Pointer[extension.MenusParams]
}

type target struct {
	ID string `json:"sessionId,omitempty"`
}

// Open takes over a session in the host at conn, which it closes on failure.
func Open(ctx context.Context, conn *net.UnixConn, opts Options) (*Session, error) {
	s, err := connect(ctx, conn, opts)
	if err != nil {
		return nil, err
	}
	method := acp.AgentMethodSessionResume
	if opts.ID == "" {
		method = acp.AgentMethodSessionNew
	} else if opts.Replay {
		method = acp.AgentMethodSessionLoad
	}
	opened, err := call[target](ctx, s, method, struct {
		target
		Dir string `json:"cwd"`
	}{target{opts.ID}, opts.Dir})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s.id = cmp.Or(opts.ID, opened.ID)
	return s, nil
}

// Stop cancels the turn and the tasks of a session in the host at conn, and closes conn.
func Stop(ctx context.Context, conn *net.UnixConn, id string) error {
	return request(ctx, conn, extension.Stop, id)
}

// Delete deletes a session in the host at conn, and closes conn.
func Delete(ctx context.Context, conn *net.UnixConn, id string) error {
	return request(ctx, conn, acp.AgentMethodSessionDelete, id)
}

func request(ctx context.Context, conn *net.UnixConn, method, id string) error {
	defer conn.Close()
	s, err := connect(ctx, conn, Options{})
	if err == nil {
		_, err = call[struct{}](ctx, s, method, target{id})
	}
	return err
}

type greeting struct {
	Version      int `json:"protocolVersion"`
	Capabilities struct {
		Meta struct {
			Records extension.Records `json:"belay_records"`
		} `json:"_meta"`
	} `json:"clientCapabilities"`
}

func connect(ctx context.Context, conn *net.UnixConn, opts Options) (*Session, error) {
	s := &Session{conn: conn, front: opts.Frontend}
	if opts.NoQuestions { // for a host that asks all the same
		s.front.Ask = func(context.Context, session.Question) (session.Answer, error) {
			return session.Answer{Verdict: session.Declined}, nil
		}
	}
	s.menus.Store(new(extension.MenusParams))
	s.client = jsonrpc.NewClient(conn, jsonrpc.ClientHandler{Notified: s.notified, Asked: s.asked})
	hello := greeting{Version: 1}
	hello.Capabilities.Meta.Records = extension.Records{Wakes: s.front.Wakes, NoQuestions: opts.NoQuestions}
	if _, err := call[struct{}](ctx, s, acp.AgentMethodInitialize, hello); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// kinds are package agent's errors, by their codes on the wire.
var kinds = map[int]error{
	jsonrpc.InvalidParams:  agent.ErrInvalid,
	extension.NotFound:     agent.ErrNotFound,
	extension.AuthRequired: agent.ErrNoKey,
	extension.Cancelled:    context.Canceled,
}

func call[R any](ctx context.Context, s *Session, method string, params any) (R, error) {
	result, err := jsonrpc.Call[R](ctx, s.client, method, params)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if err = errors.New(refusal.Message); kinds[refusal.Code] != nil {
			err = fault.Of(kinds[refusal.Code], err)
		}
	}
	if errors.Is(err, jsonrpc.ErrDisconnected) {
		err = ErrHostEnded
	}
	return result, err
}

// ID returns the name under which the session is stored.
func (s *Session) ID() string { return s.id }

// Done is closed once the connection has ended.
func (s *Session) Done() <-chan struct{} { return s.client.Done() }

// Commands returns the session's slash commands, once Changed has been called.
func (s *Session) Commands() []agent.Command { return s.menus.Load().Commands }

// Options returns the session's options, once Changed has been called.
func (s *Session) Options() []agent.Option { return s.menus.Load().Options }

type promptParams struct {
	target
	Prompt []block.Block `json:"prompt"`
}

// maxMessage leaves room in a line for the rest of the request.
const maxMessage = jsonrpc.MaxLine - 1<<10

// message refuses what the host could not read, and so would never answer.
func (s *Session) message(text string) (promptParams, error) {
	if encoded, _ := json.Marshal(text); len(encoded) > maxMessage { // a string cannot fail
		return promptParams{}, fault.Invalid("as JSON, the prompt is longer than the limit of %d MiB; name a file in it instead", jsonrpc.MaxLine>>20)
	}
	return promptParams{target{s.id}, []block.Block{block.Text(text)}}, nil
}

// Send returns once a prompt or a slash command is on disk. It joins an open turn.
func (s *Session) Send(ctx context.Context, text string) error {
	message, err := s.message(text)
	if err == nil {
		_, err = call[struct{}](ctx, s, extension.Steering, message)
	}
	return err
}

// Prompt is Send, and returns when the turn has ended or another client has taken over.
func (s *Session) Prompt(ctx context.Context, text string) (session.StopReason, error) {
	message, err := s.message(text)
	if err != nil {
		return "", err
	}
	reply, err := call[struct{ StopReason session.StopReason }](ctx, s, acp.AgentMethodSessionPrompt, message)
	return reply.StopReason, err
}

// SetOption is [agent.Session.SetOption].
func (s *Session) SetOption(ctx context.Context, id, value string) error {
	_, err := call[struct{}](ctx, s, acp.AgentMethodSessionSetConfigOption, struct {
		target
		Option string `json:"configId"`
		Value  string `json:"value"`
	}{target{s.id}, id, value})
	return err
}

// Cancel ends the open turn with its foreground calls.
func (s *Session) Cancel() { s.client.Notify(acp.AgentMethodSessionCancel, target{s.id}) }

// Discard deletes the session.
func (s *Session) Discard(ctx context.Context) error {
	_, err := call[struct{}](ctx, s, acp.AgentMethodSessionDelete, target{s.id})
	return err
}

// leaveWait is how long the host gets to take the last messages.
const leaveWait = 2 * time.Second

// Leave ends the connection. The session's work goes on.
func (s *Session) Leave() {
	defer s.conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), leaveWait)
	defer cancel()
	s.client.Flush(ctx)
	_ = s.conn.CloseWrite()
	select {
	case <-s.client.Done():
	case <-ctx.Done():
	}
}
