package acpserver

import (
	"context"
	"errors"
	"unicode/utf8"

	acp "github.com/coder/acp-go-sdk"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/turns"
	"github.com/belay/belay/internal/fault"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/extension"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
)

type promptParams struct {
	target
	Prompt []block.Block `json:"prompt"`
	Key    *string       `json:"idempotencyKey"`
	extension.MentionParams
}

func (h *handlers) send(ctx context.Context, p promptParams, m engine.Message) (turns.Receipt, error) {
	s, err := h.sessions.get(p.SessionID)
	if err != nil {
		return turns.Receipt{}, err
	}
	m.Content = make([]session.Part, len(p.Prompt))
	for i, b := range p.Prompt {
		m.Content[i], err = b.Part()
		if err != nil {
			return turns.Receipt{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "prompt[%d]: %v", i, err)
		}
	}
	m.ID, m.Embed = turns.NewMessageID(), p.Embed
	h.sessions.attachment(p.SessionID).tell(func(f sessionFrontend) { f.sent(m.ID) })
	return s.Send(ctx, m)
}

// promptV1 replies when the turn ends.
func (h *handlers) promptV1(ctx context.Context, p promptParams) (handlerResult, error) {
	return h.sendAndAwait(ctx, p, engine.Message{})
}

type goalParams struct {
	promptParams
	extension.GoalParams
}

func (h *handlers) setGoal(ctx context.Context, p goalParams) (handlerResult, error) {
	if p.Until == "" {
		return handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "until is missing: give the command that proves the goal")
	}
	m := engine.Message{Until: p.Until}
	if p.Wait {
		return h.sendAndAwait(ctx, p.promptParams, m)
	}
	_, err := h.send(ctx, p.promptParams, m)
	return handlerResult{}, err
}

func (h *handlers) sendAndAwait(ctx context.Context, p promptParams, m engine.Message) (handlerResult, error) {
	attached := h.sessions.attachment(p.SessionID)
	receipt, err := h.send(ctx, p, m)
	if receipt.Turn == nil {
		return handlerResult{}, err
	}
	var reply acp.PromptResponse
	return handlerResult{
		later: func() (_ any, err error) {
			reply, err = awaitTurn(ctx, receipt.Turn, attached)
			attached.catchUp() // the reply follows the turn's updates
			return reply, err
		},
		after: func() {
			if reply.StopReason == acp.StopReasonCancelled && !attached.hasEnded() { // Zed acts on that as on its own Stop
				attached.tell(sessionFrontend.stopped)
			}
		},
	}, nil
}

// awaitTurn returns the reply to a v1 prompt once its turn has ended. If the attachment ends first,
// the reply says "cancelled", although the turn goes on.
func awaitTurn(ctx context.Context, turn *turns.Turn, attached *attachment) (acp.PromptResponse, error) {
	defer context.AfterFunc(ctx, func() {
		if !attached.hasEnded() {
			turn.Cancel()
		}
	})()
	select {
	case <-turn.Done():
	case <-attached.notified:
	}
	if attached.hasEnded() {
		<-attached.notified
		return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
	}
	result := turn.Wait()
	return acp.PromptResponse{StopReason: acp.StopReason(result.Reason), Usage: usage(result.Usage)}, result.Err
}

func usage(u session.Usage) *acp.Usage {
	if u == (session.Usage{}) {
		return nil
	}
	return &acp.Usage{
		InputTokens: u.Input, OutputTokens: u.Output, TotalTokens: u.Prompt() + u.Output,
		CachedReadTokens: orNil(u.CacheRead), CachedWriteTokens: orNil(u.CacheWrite),
	}
}

// promptV2 replies when the message is on disk.
func (h *handlers) promptV2(ctx context.Context, p promptParams) (handlerResult, error) {
	if n := utf8.RuneCountInString(orZero(p.Key)); p.Key != nil && (n < 1 || n > 255) {
		return handlerResult{}, jsonrpc.Errorf(jsonrpc.InvalidParams, "idempotencyKey has 1 to 255 characters, not %d", n)
	}
	receipt, err := h.send(ctx, p, engine.Message{Key: orZero(p.Key)})
	return handlerResult{result: struct {
		ID string `json:"messageId"`
	}{receipt.ID}}, err
}

type steerParams struct {
	promptParams
	Meta struct {
		Steering struct{ IdleBehavior string }
	} `json:"_meta"`
}

type steerResult struct {
	Outcome string `json:"outcome"`
}

// steer adds a message to the open turn. If that has just ended, the message opens a new one, unless
// the editor has asked to be told instead.
func (h *handlers) steer(ctx context.Context, p steerParams) (handlerResult, error) {
	receipt, err := h.send(ctx, p.promptParams, engine.Message{Steer: p.Meta.Steering.IdleBehavior == "promptRequired"})
	switch {
	case errors.Is(err, fault.ErrNoTurn):
		return handlerResult{result: steerResult{"promptRequired"}}, nil
	case err != nil:
		return handlerResult{}, err
	case receipt.Joined:
		return handlerResult{result: steerResult{"injected"}}, nil
	}
	return handlerResult{result: steerResult{"startedNewTurn"}}, nil
}

func (h *handlers) cancel(_ context.Context, p target) (handlerResult, error) {
	s, err := h.sessions.get(p.SessionID)
	if err == nil {
		s.Cancel()
		h.sessions.attachment(p.SessionID).tell(sessionFrontend.stopped)
	}
	return handlerResult{}, err
}

type callParams struct {
	target
	Call string `json:"toolCallId"`
}

func (h *handlers) cancelCall(_ context.Context, p callParams) (handlerResult, error) {
	s, err := h.sessions.get(p.SessionID)
	if err == nil {
		err = s.CancelCall(p.Call)
	}
	return handlerResult{}, err
}

func (h *handlers) commandOutput(_ context.Context, p callParams) (handlerResult, error) {
	s, err := h.sessions.get(p.SessionID)
	if err != nil {
		return handlerResult{}, err
	}
	return handlerResult{result: s.Output(p.Call)}, nil
}
