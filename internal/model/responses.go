package model

import (
	"encoding/json"
	"net/http"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openai"

	"github.com/belay/belay/session"
)

var responsesDialect = dialect{
	provider: func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return openai.New(openai.WithBaseURL(baseURL), openai.WithAPIKey(sdkKey), openai.WithHTTPClient(client), openai.WithUseResponsesAPI())
	},
	keyHeader: "Authorization",
	keyPrefix: "Bearer ",
	decoder:   func() decoder { return decodeResponses },
	amend:     amendForResponses,
}

// amendForResponses asks for encrypted thoughts and sends them back, which
// fantasy does not, each before the reply that it led to.
func amendForResponses(m *Model, req Request, body object) {
	if effort := m.effort(req); effort != "" {
		body.set("reasoning", map[string]string{"effort": effort, "summary": "auto"})
	}
	if m.facts.reasons || body["reasoning"] != nil {
		body.set("include", []string{"reasoning.encrypted_content"})
	}
	seals, found := m.ownSeals(req.Messages)
	if !found {
		return
	}
	var input []object
	inReply := false
	for _, item := range body.list("input") {
		wasInReply := inReply
		if inReply = item.is("role", "assistant") || item.is("type", "function_call"); inReply && !wasInReply && len(seals) > 0 {
			for _, seal := range seals[0] {
				thought := object{"type": json.RawMessage(`"reasoning"`), "summary": json.RawMessage("[]")}
				thought.set("encrypted_content", seal.Encrypted)
				input = append(input, thought)
			}
			seals = seals[1:]
		}
		input = append(input, item)
	}
	body.set("input", input)
}

type responsesEvent struct {
	Type, Delta  string
	SummaryIndex int `json:"summary_index"`
	Item         struct {
		Type, Name, Arguments string
		CallID                string `json:"call_id"`
		Encrypted             string `json:"encrypted_content"`
	}
	Response struct {
		Error      json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input   int64       `json:"input_tokens"`
			Output  int64       `json:"output_tokens"`
			Details cachedUsage `json:"input_tokens_details"`
		}
	}
}

func decodeResponses(a *answer, data []byte) error {
	var e responsesEvent
	if err := unmarshal(data, &e); err != nil {
		return err
	}
	a.hollow = e.Delta == "" && strings.HasSuffix(e.Type, ".delta")
	switch e.Type {
	case "response.output_text.delta":
		a.text(e.Delta)
	case "response.refusal.delta":
		a.text(e.Delta)
		a.refused = true
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		a.reasoning(e.Delta)
	case "response.reasoning_summary_part.added":
		if e.SummaryIndex > 0 {
			a.reasoning("\n\n")
		}
	case "response.output_item.done": // has the arguments whole, so their deltas are not needed
		if e.Item.Encrypted != "" {
			a.sealForModel(session.Seal{Encrypted: e.Item.Encrypted})
		}
		if e.Item.Type == "function_call" {
			a.begin(call{id: e.Item.CallID, name: e.Item.Name, input: []byte(e.Item.Arguments)})
		}
	case "response.completed", "response.incomplete":
		u := e.Response.Usage
		a.usage, a.stop, a.closed = u.Details.usage(u.Input, u.Output), session.StopDone, true
		if e.Response.Incomplete.Reason == "content_filter" {
			a.stop = session.StopRefusal
		} else if e.Type == "response.incomplete" {
			a.stop = session.StopLength
		}
	case "response.failed":
		return brokeOff(e.Response.Error)
	case "error", "":
		return brokeOff(data)
	}
	return nil
}
