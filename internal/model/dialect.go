package model

import (
	"cmp"
	"net/http"

	"charm.land/fantasy"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
)

// A dialect is everything that differs between the providers' wire formats.
type dialect struct {
	provider             func(baseURL string, client *http.Client) (fantasy.Provider, error)
	keyHeader, keyPrefix string
	// signed is set if the SDK authenticates the request itself.
	signed bool
	// reply converts one of the model's earlier replies.
	reply func(m *Model, req Request, blocks []fold.Block) []fantasy.MessagePart
	// options, if set, adds the reasoning effort and any other option that the provider takes.
	options func(m *Model, req Request, call *fantasy.Call)
	// amend, if set, returns the change that adds to the body what fantasy has no
	// way to send, or nil if there is nothing to add.
	amend func(m *Model, req Request) func(body object)
	// decoder returns the reader of one reply's events. Without it, fantasy reads them.
	decoder func() decoder
	// adapt, if set, rewrites each level of a tool's schema.
	adapt func(schema map[string]any)
	// needsLimit is set if each request must state a limit of output tokens.
	needsLimit bool
}

// A decoder adds the data of one server-sent event to the answer.
type decoder func(a *answer, data []byte) error

// dialectOf returns the provider's dialect. api chooses between OpenAI's two.
func dialectOf(p provider, api string) dialect {
	d := chatDialect
	switch p.Type {
	case config.Anthropic:
		return anthropicDialect
	case config.Bedrock:
		return bedrockDialect(p)
	case config.Google:
		return googleDialect
	case config.ChatGPT:
		return planDialect()
	case config.OpenRouter, config.Vercel:
		d = gatewayDialect()
	case config.OpenAI, config.Azure:
		d, api = openAIChatDialect(), cmp.Or(api, config.ResponsesAPI)
	}
	if api == config.ResponsesAPI {
		d = responsesDialect
	}
	if p.Type == config.Azure {
		d.keyHeader, d.keyPrefix = "Api-Key", ""
	}
	return d
}
