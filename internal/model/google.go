package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/google"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

// googleDialect reads the stream itself. fantasy's reader adds up token counts that are running totals,
// and treats a reply with a call as complete even if it was truncated or hit the token limit.
var googleDialect = dialect{
	provider: func(baseURL string, client *http.Client) (fantasy.Provider, error) {
		return google.New(google.WithBaseURL(baseURL), google.WithGeminiAPIKey(sdkKey), google.WithHTTPClient(client))
	},
	keyHeader: "X-Goog-Api-Key",
	decoder:   func() decoder { return decodeGoogle },
	reply:     googleReply,
	options:   googleOptions,
	adapt:     adaptForGoogle,
}

// googleReply puts each signature before the part that it came on, since fantasy
// gives it to the next text or call.
func googleReply(m *Model, _ Request, blocks []fold.Block) (parts []fantasy.MessagePart) {
	sign := func(signature []byte) fantasy.MessagePart {
		return fantasy.ReasoningPart{ProviderOptions: fantasy.ProviderOptions{google.Name: &google.ReasoningMetadata{Signature: string(signature)}}}
	}
	var (
		forCalls     [][]byte
		forNext      []byte
		unsignedText = -1 // the last text's place in parts, if it has no signature
		firstCall    = true
	)
	for _, b := range blocks {
		switch {
		case b.Reasoning != nil && b.Reasoning.Seal.ID == callSeal:
			forCalls = append(forCalls, b.Reasoning.Seal.Signature)
			continue
		case b.Reasoning != nil:
			forNext = b.Reasoning.Seal.Signature
			continue
		case b.Call != nil && len(forCalls) > 0:
			forNext, forCalls = forCalls[0], forCalls[1:]
		case b.Call != nil && firstCall && forNext == nil && m.wantsSignedCalls():
			forNext = []byte(anyCall)
		}
		if forNext != nil {
			parts = append(parts, sign(forNext))
		}
		unsignedText = -1
		if b.Call == nil && forNext == nil {
			unsignedText = len(parts)
		}
		parts = append(parts, replyParts([]fold.Block{b}, nil)...)
		forNext, firstCall = nil, firstCall && b.Call == nil
	}
	if forNext != nil && unsignedText >= 0 { // it came on a last, empty part
		parts = slices.Insert(parts, unsignedText, sign(forNext))
	}
	return parts
}

func googleOptions(m *Model, req Request, call *fantasy.Call) {
	effort := m.effort(req)
	thinking := google.ThinkingConfig{IncludeThoughts: new(true)}
	switch {
	case effort == "" && (!m.facts.reasons || req.effortRefused()):
		return
	case effort == "":
	case m.facts.budgeted:
		thinking.ThinkingBudget = new(budgets[effort])
	default:
		thinking.ThinkingLevel = new(strings.ToUpper(effort))
	}
	call.ProviderOptions = fantasy.ProviderOptions{google.Name: &google.ProviderOptions{ThinkingConfig: &thinking}}
}

// callSeal is the ID of a seal that belongs to the next call, whatever
// text comes between them in the history.
const callSeal = "call"

type googleChunk struct {
	Candidates []struct {
		Content           struct{ Parts []googlePart }
		FinishReason      string
		ContinuationToken string
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  struct{ PromptTokenCount, CandidatesTokenCount, ThoughtsTokenCount, CachedContentTokenCount int64 }
	Error          json.RawMessage
}

type googlePart struct {
	Text             string
	Thought          bool
	ThoughtSignature []byte
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
}

func decodeGoogle(a *answer, data []byte) error {
	var chunk googleChunk
	if err := unmarshal(data, &chunk); err != nil {
		return err
	}
	if present(chunk.Error) {
		return streamError(chunk.Error)
	}
	if u := chunk.UsageMetadata; u.PromptTokenCount > 0 { // each chunk has the totals so far
		a.usage = cachedUsage{Cached: u.CachedContentTokenCount}.usage(u.PromptTokenCount, u.CandidatesTokenCount+u.ThoughtsTokenCount)
	}
	if chunk.PromptFeedback.BlockReason != "" {
		a.stop = session.StopRefusal
	}
	a.emptyDelta = true
	if len(chunk.Candidates) == 0 {
		return nil
	}
	for _, part := range chunk.Candidates[0].Content.Parts {
		part.addTo(a)
		a.emptyDelta = a.emptyDelta && part.Text == "" && part.FunctionCall == nil && len(part.ThoughtSignature) == 0
	}
	a.continuation = cmp.Or(chunk.Candidates[0].ContinuationToken, a.continuation) // it may come before the finish
	switch reason := chunk.Candidates[0].FinishReason; reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		a.stop = session.StopDone
	case "MAX_TOKENS":
		a.stop = session.StopLength
	case "CONTINUATION":
		a.stop, a.continues = session.StopLength, true
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		a.stop = session.StopRefusal
	default:
		return streamError([]byte(reason))
	}
	return nil
}

func (p googlePart) addTo(a *answer) {
	seal := session.Seal{Provider: config.Google, Signature: p.ThoughtSignature}
	if p.Thought {
		a.reasoning(p.Text)
	}
	if p.FunctionCall != nil {
		seal.ID = callSeal
	}
	if len(seal.Signature) > 0 {
		a.seal(seal)
	}
	if c := p.FunctionCall; c != nil {
		a.begin(call{id: c.ID, name: c.Name, input: c.Args})
	}
	if !p.Thought {
		a.text(p.Text)
	}
}

// adaptForGoogle preserves what fantasy would lose: fantasy keeps only a single type and the description,
// and treats anything else as a string.
func adaptForGoogle(schema map[string]any) {
	values := constants(schema)
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		options, _ := schema[key].([]any)
		for _, option := range options {
			if option, ok := option.(map[string]any); ok && schema["type"] == nil && option["type"] != "null" {
				own := maps.Clone(schema)
				maps.Copy(schema, option)
				maps.Copy(schema, own)
			}
		}
	}
	if types, ok := schema["type"].([]any); ok {
		schema["type"] = "string"
		if i := slices.IndexFunc(types, func(t any) bool { return t != "null" }); i >= 0 {
			schema["type"] = types[i]
		}
	}
	if len(values) > 1 {
		schema["enum"] = values
	}
	if schema["enum"] != nil && schema["type"] == nil {
		schema["type"] = "string"
	}
	if schema["type"] == "array" && schema["items"] == nil {
		schema["items"] = map[string]any{"type": "string"}
	}
	if values, ok := schema["enum"].([]any); ok {
		description, _ := schema["description"].(string)
		list, _ := json.Marshal(values) // they were read from JSON
		schema["description"] = strings.TrimSpace(fmt.Sprintf("%s One of %s.", description, list))
		delete(schema, "enum")
	}
}

// constants returns the values of a schema that is a choice among constants.
func constants(schema map[string]any) (values []any) {
	for _, key := range []string{"anyOf", "oneOf"} {
		options, _ := schema[key].([]any)
		for _, option := range options {
			option, _ := option.(map[string]any)
			if option["const"] == nil {
				return nil
			}
			values = append(values, option["const"])
		}
	}
	return values
}
