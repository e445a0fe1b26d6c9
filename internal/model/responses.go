package model

import (
	"encoding/json"
	"net/http"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/openai"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// responsesDialect reads the stream itself: fantasy's loses a message's phase, the
// final form of an encrypted thought, refusals, and the tokens written to the cache.
var responsesDialect = dialect{
	provider: func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return openai.New(openai.WithBaseURL(baseURL), openai.WithAPIKey(sdkKey), openai.WithHTTPClient(client),
			openai.WithUseResponsesAPI(), openai.WithResponsesAPIFunc(func(string) bool { return true }))
	},
	keyHeader: "Authorization",
	keyPrefix: "Bearer ",
	decoder:   func() decoder { return decodeResponses },
	reply:     func(_ *Model, _ Request, blocks []fold.Block) []fantasy.MessagePart { return replyParts(blocks, nil) },
	amend: func(m *Model, req Request) func(object) {
		return func(body object) {
			askForThoughts(m, req, body)
			restoreReplies(m, req.Messages, body)
		}
	},
}

func askForThoughts(m *Model, req Request, body object) {
	effort := m.effort(req)
	if effort == "" && (!m.facts.reasons || req.effortRefused()) {
		return
	}
	reasoning := object{}
	if effort != "" {
		reasoning.set("effort", effort)
	}
	if !req.has(noSummary) {
		reasoning.set("summary", "auto")
	}
	body.set("reasoning", reasoning)
	body.set("include", []string{"reasoning.encrypted_content"})
}

// restoreReplies adds what fantasy leaves out of the model's replies: each
// encrypted thought before the item that it led to, and each message's phase.
func restoreReplies(m *Model, messages []fold.Message, body object) {
	type addition struct {
		thoughts []*session.Reasoning
		phase    string
	}
	var (
		additions []addition // one for each text and call
		needed    bool
	)
	for _, message := range messages {
		from := 0
		for i, b := range message.Assistant {
			if b.Reasoning == nil {
				a := addition{sealed(message.Assistant[from:i], m.provider.Type), b.Phase}
				additions, from = append(additions, a), i+1
				needed = needed || a.thoughts != nil || a.phase != ""
			}
		}
	}
	if !needed {
		return
	}
	var input []object
	for _, item := range body.list("input") {
		if (item.is("role", "assistant") || item.is("type", "function_call")) && len(additions) > 0 {
			for _, thought := range additions[0].thoughts {
				if thought.Seal.Encrypted != "" {
					input = append(input, reasoningItem(thought.Seal.Encrypted))
				}
			}
			if phase := additions[0].phase; phase != "" {
				item.set("phase", phase)
			}
			additions = additions[1:]
		}
		input = append(input, item)
	}
	body.set("input", input)
}

func reasoningItem(encrypted string) object {
	item := object{"type": json.RawMessage(`"reasoning"`), "summary": json.RawMessage("[]")}
	item.set("encrypted_content", encrypted)
	return item
}

type responsesEvent struct {
	Type, Delta  string
	SummaryIndex int `json:"summary_index"`
	Item         struct {
		Type, Name, Arguments, Phase string
		CallID                       string `json:"call_id"`
		Encrypted                    string `json:"encrypted_content"`
	}
	Response struct {
		Error      json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input   int64       `json:"input_tokens"`
			Output  int64       `json:"output_tokens"`
			Total   int64       `json:"total_tokens"`
			Details cachedUsage `json:"input_tokens_details"`
		}
	}
}

func decodeResponses(a *answer, data []byte) error {
	var e responsesEvent
	if err := unmarshal(data, &e); err != nil {
		return err
	}
	a.emptyDelta = e.Delta == "" && strings.HasSuffix(e.Type, ".delta")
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
	case "response.output_item.added":
		if e.Item.Type == "message" && a.hasText {
			a.endMessage()
		}
		a.reasoningOpen = e.Item.Type == "reasoning"
		if e.Item.Type == "function_call" {
			a.announce(e.Item.Name)
		}
	case "response.function_call_arguments.delta":
		a.extend(e.Delta)
	case "response.output_item.done": // has the arguments whole, also from a server that sends no deltas
		a.reasoningOpen = false
		switch {
		case e.Item.Encrypted != "":
			a.sealForModel(session.Seal{Encrypted: e.Item.Encrypted})
		case e.Item.Type == "function_call":
			a.begin(call{id: e.Item.CallID, name: e.Item.Name, input: []byte(e.Item.Arguments)})
		case e.Item.Phase != "":
			a.endText(e.Item.Phase)
		}
	case "response.completed", "response.incomplete":
		u := e.Response.Usage
		a.usage = u.Details.usage(u.Input, max(u.Output, u.Total-u.Input)) // some servers count reasoning only in the total
		a.stop, a.closed = session.StopDone, true
		if e.Response.Incomplete.Reason == "content_filter" {
			a.stop = session.StopRefusal
		} else if e.Type == "response.incomplete" {
			a.stop = session.StopLength
		}
	case "response.failed":
		return streamError(e.Response.Error)
	case "error", "":
		return streamError(data)
	}
	return nil
}
