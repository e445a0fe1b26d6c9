package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/protocol/block"
	"github.com/belay/belay/internal/protocol/jsonrpc"
	"github.com/belay/belay/session"
	"github.com/belay/belay/tool"
)

// These limits apply where a server's entry sets none.
const (
	sampleTokens     = 4096
	sampleTimeout    = 30 * time.Second
	samplesPerMinute = 10
	sampleToolRounds = 5
)

// A Sample is a server's request for the model, within that server's limits.
type Sample struct {
	// Server is the server that asks, and Call the call during which it does. Grant is the tool name under
	// which the user's consent is recorded.
	Server, Call, Grant string
	System              string
	Messages            []fold.Message
	Tools               []tool.Tool
	MaxTokens           int64
	Timeout             time.Duration
	// Model is the user's choice, if there is one. Otherwise the server's Hints may pick among Allowed.
	// Failing that, the session's model is used if Allowed is empty or includes it.
	Model          string
	Allowed, Hints []string
}

// Sampled is the model's reply to a [Sample].
type Sampled struct {
	Model, Text string
	Calls       []fold.Call
	Stop        session.StopReason
}

type sampleBlock struct {
	block.Block
	ID      string          `json:"id,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	UseID   string          `json:"toolUseId,omitempty"`
	Content []block.Block   `json:"content,omitempty"`
	IsError bool            `json:"isError,omitempty"`
}

type sampleParams struct {
	Messages []struct {
		Role    string
		Content json.RawMessage // a block, or a list of them
	}
	SystemPrompt     string
	MaxTokens        int64
	Tools            []ToolInfo
	ToolChoice       struct{ Mode string }
	ModelPreferences struct{ Hints []struct{ Name string } }
}

// declined is MCP's code for a request that the user or the client turns down.
const declined = -1

func (c *call) sample(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
	s, limits := c.client, c.client.entry.Sampling
	p, err := jsonrpc.DecodeParams[sampleParams](raw)
	if err != nil {
		return nil, err
	}
	most := int64(cmp.Or(limits.MaxTokens, sampleTokens))
	request := Sample{
		Server: s.entry.Name, Call: c.toolCall.ID(), Grant: alias(s.entry.Name, samplingName, map[string]bool{}), System: p.SystemPrompt,
		MaxTokens: min(cmp.Or(max(p.MaxTokens, 0), most), most), Timeout: cmp.Or(limits.Timeout, sampleTimeout), Model: limits.Model, Allowed: limits.AllowedModels,
	}
	rounds := request.read(p)
	maxRounds, perMinute := *cmp.Or(limits.MaxToolRounds, new(sampleToolRounds)), cmp.Or(limits.RequestsPerMinute, samplesPerMinute)
	switch {
	case limits.Off() || s.opts.Sample == nil:
		return nil, jsonrpc.Errorf(declined, "sampling is switched off for this server")
	case len(request.Messages) == 0:
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "there are no messages")
	case len(request.Tools) > 0 && rounds >= maxRounds:
		return nil, jsonrpc.Errorf(declined, "the limit of %d rounds of tool use is reached", maxRounds)
	case !s.sampled.admit(perMinute):
		return nil, jsonrpc.Errorf(declined, "the limit of %d sampling requests a minute is reached", perMinute)
	}
	reply, err := s.opts.Sample(ctx, request)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), jsonrpc.Errorf(declined, "%v", err))
	}
	return reply.encode()
}

// read fills in the conversation, and returns how many rounds of tool use it has had.
func (s *Sample) read(p sampleParams) (rounds int) {
	for _, m := range p.Messages {
		blocks := make([]sampleBlock, 1)
		if json.Unmarshal(m.Content, &blocks) != nil {
			_ = json.Unmarshal(m.Content, &blocks[0]) // partOf says what it cannot read
		}
		var message fold.Message
		for _, b := range blocks {
			b.addTo(&message, m.Role)
		}
		s.Messages = append(s.Messages, message)
		if message.Results != nil {
			rounds++
		}
	}
	for _, l := range p.Tools {
		if p.ToolChoice.Mode != "none" {
			s.Tools = append(s.Tools, tool.Tool{Name: l.Name, Description: l.Description, Schema: l.Schema})
		}
	}
	for _, hint := range p.ModelPreferences.Hints {
		s.Hints = append(s.Hints, hint.Name)
	}
	return rounds
}

func (b sampleBlock) addTo(m *fold.Message, role string) {
	switch {
	case b.Type == "tool_use":
		m.Assistant = append(m.Assistant, fold.Block{Call: &fold.Call{ID: b.ID, Name: b.Name, Input: cmp.Or(string(b.Input), "{}")}})
	case b.Type == "tool_result":
		result := fold.Result{ID: b.UseID, IsError: b.IsError}
		for _, inner := range b.Content {
			result.Content = append(result.Content, partOf(inner))
		}
		m.Results = append(m.Results, result)
	case role == "assistant":
		m.Assistant = append(m.Assistant, fold.Block{Text: partOf(b.Block).Text})
	default:
		m.User = append(m.User, partOf(b.Block))
	}
}

func (r Sampled) encode() (json.RawMessage, error) {
	result := struct {
		Role    string `json:"role"`
		Content any    `json:"content"`
		Model   string `json:"model"`
		Stop    string `json:"stopReason"`
	}{"assistant", block.Text(r.Text), r.Model, "endTurn"}
	if r.Stop == session.StopLength {
		result.Stop = "maxTokens"
	}
	var blocks []sampleBlock
	if r.Text != "" {
		blocks = append(blocks, sampleBlock{Block: block.Text(r.Text)})
	}
	for i, c := range r.Calls {
		if !fold.IsObject(c.Input) {
			c.Input = "{}"
		}
		blocks = append(blocks, sampleBlock{Block: block.Block{Type: "tool_use", Name: c.Name}, ID: cmp.Or(c.ID, fmt.Sprint("call_", i)), Input: json.RawMessage(c.Input)})
		result.Content, result.Stop = blocks, "toolUse"
	}
	return json.Marshal(result)
}

// A rateWindow remembers the last minute's requests.
type rateWindow struct {
	mu    sync.Mutex
	times []time.Time
}

func (w *rateWindow) admit(perMinute int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.times = slices.DeleteFunc(w.times, func(t time.Time) bool { return time.Since(t) >= time.Minute })
	if len(w.times) >= perMinute {
		return false
	}
	w.times = append(w.times, time.Now())
	return true
}
