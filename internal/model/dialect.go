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

func dialectOf(providerType, id string) dialect {
	switch {
	case providerType == config.Anthropic:
		return anthropicDialect
	case providerType == config.Google:
		return googleDialect
	case providerType == config.OpenAI && openai.IsResponsesModel(id):
		return responsesDialect
	case providerType == config.OpenAI:
		d := chatDialect
		d.provider, d.unseal = responsesDialect.provider, nil
		return d
	}
	return chatDialect
}
