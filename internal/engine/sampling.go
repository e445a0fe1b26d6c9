package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/mcp"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/builtin"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// sample answers an MCP server's request to use the model. The server gets nothing of the conversation.
func (e *engine) sample(ctx context.Context, r mcp.Sample) (mcp.Sampled, error) {
	ref, err := e.conversation.Models.Chosen()
	ref = pickModel(r, ref)
	if ref == "" {
		return mcp.Sampled{}, err
	}
	if known, _ := model.Describe(e.scope.Settings(), ref); known.OnPlan { // its terms allow no request that someone else causes
		e.scope.WarnOnce(fmt.Sprintf("MCP server %q was refused sampling: a ChatGPT plan is only for your own requests. Set sampling.model in the server's entry to another model.", r.Server))
		return mcp.Sampled{}, errors.New("the user's model is not available for sampling")
	}
	asked := session.TextOf(r.Messages[len(r.Messages)-1].User)
	call := session.ToolCall{ID: r.Call, Name: r.Grant, Input: "{}"}
	call.Title = fmt.Sprintf("%s wants up to %d tokens of %s for: %s", r.Server, r.MaxTokens, ref, view.Line(view.Escape(asked)))
	if err := e.consent.Sampling(ctx, call); err != nil {
		return mcp.Sampled{}, errors.New("the user did not allow sampling")
	}

	e.secrets.refresh()
	request := model.Request{System: redact.Mask(r.System), Messages: maskMessages(r.Messages), MaxTokens: r.MaxTokens, Tools: builtin.Describe(r.Tools)}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	m, err := model.Open(ctx, e.scope.Settings(), ref)
	if err != nil {
		return mcp.Sampled{}, err
	}
	defer m.Close()
	reply, err := e.conversation.SideRequest(ctx, m, "sampling by "+r.Server, request)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the model did not answer within %v", r.Timeout)
	}
	if err != nil {
		return mcp.Sampled{}, errors.New(redact.String(err.Error()))
	}
	e.journal.Record(session.Notice{Level: session.LevelInfo, Text: fmt.Sprintf("MCP server %q used %s by sampling: %d tokens in, %d out.",
		r.Server, ref, reply.Usage.Prompt(), reply.Usage.Output)})
	return mcp.Sampled{Model: ref, Text: reply.Text, Calls: reply.Calls, Stop: reply.Stop}, nil
}

// maskMessages is for messages that do not come from a journal.
func maskMessages(messages []fold.Message) []fold.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		m := &messages[i]
		m.User, m.Results = journal.MaskParts(m.User), slices.Clone(m.Results)
		for k, result := range m.Results {
			m.Results[k].Content = journal.MaskParts(result.Content)
		}
	}
	return messages
}

func pickModel(r mcp.Sample, own string) string {
	if r.Model != "" {
		return r.Model
	}
	for _, hint := range r.Hints {
		if i := slices.IndexFunc(r.Allowed, func(ref string) bool { return hint != "" && strings.Contains(ref, hint) }); i >= 0 {
			return r.Allowed[i]
		}
	}
	if len(r.Allowed) > 0 && !slices.Contains(r.Allowed, own) {
		return r.Allowed[0]
	}
	return own
}
