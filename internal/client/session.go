package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine/frontend"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

// A Session is one that this client has open. It is safe for concurrent use, and must be left.
type Session struct {
	client    Client
	id        string
	isNew     bool
	transport transport
	conn      *jsonrpc.Client
	received  *receiver
	// unanswered counts the messages that the server has neither taken nor refused yet.
	unanswered atomic.Int32
	leave      func() error
	// until is [Options.Until], until a message has taken it.
	until atomic.Pointer[string]
}

// open closes t on failure.
func (c Client) open(ctx context.Context, t transport, dir string, opts Options) (*Session, error) {
	received := newReceiver(opts.Frontend)
	wants := extension.Records{Wakes: opts.Frontend.Turns == frontend.TurnEnds, NoQuestions: opts.NoQuestions, Unattended: opts.Frontend.Unattended}
	conn, err := connect(ctx, t, jsonrpc.ClientHandler{Notified: received.notified, Asked: received.asked}, wants)
	if err != nil {
		return nil, err
	}
	method := acp.AgentMethodSessionResume
	switch {
	case opts.ID == "":
		method = acp.AgentMethodSessionNew
	case opts.Fork:
		method = extension.Fork
	case opts.Replay:
		method = acp.AgentMethodSessionLoad
	}
	opened, err := call[target](ctx, conn, method, struct {
		target
		Dir  string             `json:"cwd"`
		Meta extension.OpenMeta `json:"_meta,omitzero"`
	}{target{opts.ID}, dir, extension.OpenMeta{Worktree: opts.Worktree, Continue: opts.Continue, Join: opts.Join}})
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	s := &Session{client: c, id: cmp.Or(opened.ID, opts.ID), isNew: opts.ID == "", transport: t, conn: conn, received: received}
	if opts.Until != "" {
		s.until.Store(&opts.Until)
	}
	s.leave = sync.OnceValue(s.disconnect)
	return s, nil
}

// ID returns the name under which the session is stored.
func (s *Session) ID() string { return s.id }

// AwaitMenus waits until the session's commands and options are known, which is just after it has opened.
func (s *Session) AwaitMenus(ctx context.Context) error {
	select {
	case <-s.received.hasMenus:
		return nil
	case <-s.conn.Done():
		return ErrHostEnded
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Commands returns the session's slash commands; see [Session.AwaitMenus].
func (s *Session) Commands() []session.SlashCommand { return s.received.menus.Load().Commands }

// Options returns the session's options; see [Session.AwaitMenus].
func (s *Session) Options() []session.Option { return s.received.menus.Load().Options }

// AwaitLoss waits until the session is no longer this client's, and returns [ErrReplaced]
// or [ErrHostEnded]. It returns nil if ctx ends first.
func (s *Session) AwaitLoss(ctx context.Context) error {
	select {
	case <-s.received.replaced.Done():
	case <-s.conn.Done():
	case <-ctx.Done():
		return nil
	}
	return cmp.Or(context.Cause(s.received.replaced), ErrHostEnded)
}

// Send returns once a prompt or a slash command is on disk. It joins an open turn.
func (s *Session) Send(ctx context.Context, text string) error {
	return s.SendContent(ctx, session.Plain(text))
}

// SendContent is [Session.Send] for a message that may link to files. The session adds their text, as far as its rules allow.
func (s *Session) SendContent(ctx context.Context, content []session.Part) error {
	_, err := s.send(extension.Steering, content).Wait(ctx)
	return err
}

// Prompt sends a prompt or a slash command, ahead of any later [Session.Cancel], and does not wait.
func (s *Session) Prompt(text string) *Reply {
	return s.send(acp.AgentMethodSessionPrompt, session.Plain(text))
}

// A Reply is the server's answer to a message. For [Session.Prompt], it comes when the turn has ended.
type Reply struct {
	done   chan struct{}
	reason session.StopReason
	err    error
}

// Wait returns why the turn ended. If ctx ends first, the turn goes on.
func (r *Reply) Wait(ctx context.Context) (session.StopReason, error) {
	select {
	case <-r.done:
		return r.reason, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// maxMessage leaves room in a line for the rest of the request.
const maxMessage = jsonrpc.MaxLine - 1<<10

type messageParams struct {
	target
	Prompt []block.Block `json:"prompt"`
	*extension.GoalParams
	extension.MentionParams
}

// takeUntil returns the check that makes this message a goal, or nil. In a chat, belay's own
// commands may come first. A prompt that is waited for is the only one.
func (s *Session) takeUntil(text string, waits bool) *string {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	if !waits && slices.ContainsFunc(s.Commands(), func(c session.SlashCommand) bool { return c.Builtin && word == "/"+c.Name }) {
		return nil
	}
	return s.until.Swap(nil)
}

// Until returns [Options.Until], or "" once a message has taken it.
func (s *Session) Until() string { return *cmp.Or(s.until.Load(), new(string)) }

func (s *Session) send(method string, content []session.Part) *Reply {
	reply, text := &Reply{done: make(chan struct{})}, session.TextOf(content)
	// The server could not read such a request, and so would never answer it.
	if encoded, _ := json.Marshal(text); len(encoded) > maxMessage { // a string cannot fail
		reply.err = fault.Invalid("as JSON, the prompt is longer than the limit of %d MiB; name a file in it instead", jsonrpc.MaxLine>>20)
		close(reply.done)
		return reply
	}
	params := messageParams{target: target{s.id}}
	for _, part := range content {
		params.Prompt = append(params.Prompt, block.Of(part))
		params.Embed = params.Embed || part.Type == session.LinkPart
	}
	waits := method == acp.AgentMethodSessionPrompt
	until := s.takeUntil(text, waits)
	if until != nil {
		method, params.GoalParams = extension.Goal, &extension.GoalParams{Until: *until, Wait: waits}
	}
	s.unanswered.Add(1)
	s.conn.Send(method, params, func(result json.RawMessage, err error) {
		defer close(reply.done)
		if until != nil && err != nil {
			s.until.Store(until) // for the next try
		}
		if !errors.Is(err, jsonrpc.ErrDisconnected) { // a host may have stored it before it died
			s.unanswered.Add(-1)
		}
		var decoded struct{ StopReason session.StopReason }
		if err == nil {
			s.received.hasMessage.Store(true)
			err = json.Unmarshal(result, &decoded)
		}
		reply.reason, reply.err = decoded.StopReason, decodeError(err)
		if waits { // its answer then says "cancelled", although the turn goes on
			reply.err = cmp.Or(context.Cause(s.received.replaced), reply.err)
		}
	})
	return reply
}

// SetOption is [engine.Session.SetOption].
func (s *Session) SetOption(ctx context.Context, id, value string) error {
	_, err := call[struct{}](ctx, s.conn, acp.AgentMethodSessionSetConfigOption, struct {
		target
		Option string `json:"configId"`
		Value  string `json:"value"`
	}{target{s.id}, id, value})
	if err == nil {
		s.received.noteOption(id, value)
	}
	return err
}

// Output is [engine.Session.Output].
func (s *Session) Output(ctx context.Context, callID string) (string, error) {
	return call[string](ctx, s.conn, extension.Output, struct {
		target
		Call string `json:"toolCallId"`
	}{target{s.id}, callID})
}

// Cancel ends the open turn with its foreground calls.
func (s *Session) Cancel() { s.conn.Notify(acp.AgentMethodSessionCancel, target{s.id}) }

// IsUnused reports whether this client has made the session, still has it, and has given it no message.
func (s *Session) IsUnused() bool {
	return s.isNew && s.unanswered.Load() == 0 && !s.received.hasMessage.Load() && s.received.replaced.Err() == nil
}

// Leave ends the connection, and deletes a session that [Session.IsUnused]. In a host,
// the session's work goes on. In this process an open turn ends, and only its tasks run on.
// Leave can be repeated.
func (s *Session) Leave() error { return s.leave() }

const (
	// deleteWait is how long deleting an unused session may take.
	deleteWait = 5 * time.Second
	// leaveWait is how long a host gets to take the last messages.
	leaveWait = 2 * time.Second
)

func (s *Session) disconnect() error {
	if s.IsUnused() {
		s.delete()
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveWait)
	defer cancel()
	s.conn.Flush(ctx)
	_ = s.transport.CloseWrite() // the host may have gone
	select {
	case <-s.conn.Done():
	case <-ctx.Done():
	}
	return s.transport.Close()
}

// delete reports no failure: at worst an empty session stays.
func (s *Session) delete() {
	ctx, cancel := context.WithTimeout(context.Background(), deleteWait)
	defer cancel()
	if _, err := call[struct{}](ctx, s.conn, acp.AgentMethodSessionDelete, target{s.id}); errors.Is(err, ErrHostEnded) {
		_ = s.client.Delete(ctx, s.id)
	}
}
