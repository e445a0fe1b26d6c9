package model

import (
	"net/http"
	"slices"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openai"
	"charm.land/fantasy/providers/openaicompat"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
)

// chatDialect is Chat Completions, as servers other than OpenAI's speak it.
// It reads the stream itself: fantasy's tells calls apart by their index alone, which
// these servers leave out or repeat, and copies a call's arguments at each delta.
var chatDialect = dialect{
	provider: func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return openaicompat.New(openaicompat.WithBaseURL(baseURL), openaicompat.WithAPIKey(sdkKey), openaicompat.WithHTTPClient(client))
	},
	keyHeader: "Authorization",
	keyPrefix: "Bearer ",
	decoder:   func() decoder { return new(chatStream).decode },
	reply:     chatReply,
	amend:     amendForChat,
	options: func(m *Model, req Request, call *fantasy.Call) {
		if effort := m.effort(req); effort != "" {
			call.ProviderOptions = fantasy.ProviderOptions{openaicompat.Name: &openaicompat.ProviderOptions{ExtraBody: map[string]any{"reasoning_effort": effort}}}
		}
	},
}

// openAIChatDialect knows which of OpenAI's models want max_completion_tokens.
func openAIChatDialect() dialect {
	d := chatDialect
	d.provider = func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return openai.New(openai.WithBaseURL(baseURL), openai.WithAPIKey(sdkKey), openai.WithHTTPClient(client))
	}
	d.options = func(m *Model, req Request, call *fantasy.Call) {
		if effort := m.effort(req); effort != "" {
			call.ProviderOptions = fantasy.ProviderOptions{openai.Name: &openai.ProviderOptions{ReasoningEffort: new(openai.ReasoningEffort(effort))}}
		}
	}
	return d
}

// A thought is sent back in the field in which it came. These kinds of seal record which field that was.
const (
	inReasoningContent = config.OpenAICompat
	inReasoning        = "chat-reasoning"
)

// chatReply returns one text and then the calls, since this dialect cannot interleave them.
func chatReply(_ *Model, _ Request, blocks []fold.Block) []fantasy.MessagePart {
	var (
		text  strings.Builder
		calls []fantasy.MessagePart
	)
	for _, b := range blocks {
		text.WriteString(b.Text)
		if b.Call != nil {
			calls = append(calls, callPart(b.Call))
		}
	}
	return append(appendText(nil, text.String()), calls...)
}

// amendForChat sends thoughts and Gemini's signatures back.
func amendForChat(m *Model, req Request) func(object) {
	hasThought := func(message fold.Message) bool {
		return slices.ContainsFunc(message.Assistant, func(b fold.Block) bool { return b.Reasoning != nil })
	}
	if !req.has(fillReasoning) && !m.wantsSignedCalls() && !slices.ContainsFunc(req.Messages, hasThought) {
		return nil
	}
	return func(body object) {
		eachReply(body, req.Messages, func(wire object, blocks []fold.Block) {
			if req.has(fillReasoning) {
				wire.set("reasoning_content", "(none)")
			}
			for kind, field := range map[string]string{inReasoningContent: "reasoning_content", inReasoning: "reasoning"} {
				var text string
				for _, thought := range sealed(blocks, kind) {
					text += thought.Text
				}
				if text != "" {
					wire.set(field, text)
				}
			}
			m.signCalls(wire, blocks)
		})
	}
}
