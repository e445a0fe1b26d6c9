package model

import (
	"net/http"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openai"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// A dialect is all that differs between the providers' wire forms.
type dialect struct {
	provider             func(baseURL string, client *http.Client) (fantasy.Provider, error)
	keyHeader, keyPrefix string
	// signed is set if the SDK authenticates the request itself.
	signed bool
	// options, if set, adds the effort and whatever else the provider takes.
	options func(m *Model, effort string, call *fantasy.Call)
	// amend, if set, adds to the body what fantasy has no way to send.
	amend func(m *Model, req Request, body object)
	// seals names the provider whose seals unseal takes.
	seals string
	// decoder returns the reader of one reply's events.
	decoder func() decoder
	// unseal is nil where thoughts are not sent back.
	unseal func(*session.Seal) fantasy.ProviderOptions
	// adapt, if set, rewrites each level of a tool's schema.
	adapt func(schema map[string]any)
	// maxTokens applies when the settings name none. Zero leaves it to the server.
	maxTokens int64
}

// A decoder adds the data of one server-sent event to the answer.
type decoder func(a *answer, data []byte) error

func dialectOf(p provider, id string) dialect {
	switch p.Type {
	case config.Anthropic:
		return anthropicDialect
	case config.Bedrock:
		return bedrockDialect(p)
	case config.Google:
		return googleDialect
	case config.OpenRouter, config.Vercel:
		return gatewayDialect()
	case config.OpenAI, config.Azure:
		d := responsesDialect
		if !openai.IsResponsesModel(id) {
			d.decoder, d.amend = chatDialect.decoder, nil
			d.options = func(_ *Model, effort string, call *fantasy.Call) {
				if effort != "" {
					call.ProviderOptions = fantasy.ProviderOptions{openai.Name: &openai.ProviderOptions{ReasoningEffort: new(openai.ReasoningEffort(effort))}}
				}
			}
		}
		if p.Type == config.Azure {
			d.keyHeader, d.keyPrefix = "Api-Key", ""
		}
		return d
	}
	return chatDialect
}
