package conversation

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

//go:embed compact.md
var summaryPrompt string

// summaryTokens is the size that a summary should keep to.
func summaryTokens(m *model.Model) int64 { return min(4096, m.Window()/8) }

// summaryRequestLimit is its request's limit, which also has to hold the model's thinking.
func summaryRequestLimit(m *model.Model) int64 { return min(24_000, m.Window()/4) }

// summarize sums up at least the first cut messages of a request. isWarm says that the provider's cache holds them.
func summarize(ctx context.Context, r *requester, job compaction, cut int, isWarm bool) (string, error) {
	m := job.model
	instruction := summaryPrompt + fmt.Sprintf("Use at most %d words.\n", summaryTokens(m)/2)
	if job.focus != "" {
		instruction += "\nThe user wants it to focus on: " + job.focus
	}
	// An excerpt is about a third of the whole, and none of it is in the cache.
	if isWarm && m.Cache().Read < 1.0/3 && job.overflows == 0 && job.request.Size+2*summaryTokens(m) <= m.Window() {
		summary, err := summarizeFromCache(ctx, r, m, job.request, instruction)
		failure, failed := errors.AsType[*model.Failure](err)
		isRefused := failed && (failure.Kind == model.Overflow || failure.Kind == model.Final)
		if !isRefused && !errors.Is(err, errNoSummary) && !errors.Is(err, errSummaryCut) {
			return summary, err
		}
		slog.Debug("the summary is made from an excerpt", "why", err)
	}
	return summarizeExcerpt(ctx, r, m, job.request.Messages[:cut], instruction)
}

// summarizeFromCache extends the conversation's own request. Its tools and its effort stay, since a change would lose the cache.
func summarizeFromCache(ctx context.Context, r *requester, m *model.Model, request model.Request, instruction string) (string, error) {
	request.Messages = append(slices.Clip(request.Messages), fold.Message{User: session.Plain(instruction)})
	request.Size, request.Final = request.Size+fold.Tokens(instruction), true
	reply, err := r.sideRequest(ctx, m, "compaction", request)
	if err != nil {
		return "", err
	}
	return summaryOf(reply)
}

// summarizeExcerpt reads messages as text with short results, in as many requests as it takes for each to fit,
// each with the summary so far.
func summarizeExcerpt(ctx context.Context, r *requester, m *model.Model, messages []fold.Message, instruction string) (summary string, err error) {
	room := m.Window() / 2
	for overflows := 0; len(messages) > 0; {
		var text strings.Builder
		if summary != "" {
			text.WriteString("Summary of what came before:\n" + summary + "\n\n")
		}
		taken := 0
		for left := room; taken < len(messages); taken++ {
			entry := excerpt(messages[taken], room, taken == len(messages)-1)
			left -= fold.Tokens(entry)
			if left < 0 && taken > 0 {
				break
			}
			text.WriteString(entry)
		}
		request := model.Request{
			System: instruction, MaxTokens: summaryRequestLimit(m), Size: fold.Tokens(instruction + text.String()),
			Messages: []fold.Message{{User: session.Plain("<conversation>\n" + text.String() + "</conversation>\nWrite the summary.")}},
		}
		reply, err := r.sideRequest(ctx, m, "compaction", request)
		if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Kind == model.Overflow && overflows < maxOverflows {
			overflows++
			m.Overflowed(failure, request.Size)
			room = min(m.Window(), request.Size) / 2
			continue
		}
		if err == nil {
			summary, err = summaryOf(reply)
		}
		if err != nil {
			return "", err
		}
		messages = messages[taken:]
	}
	return summary, nil
}

var (
	errNoSummary  = errors.New("the model wrote no summary")
	errSummaryCut = errors.New("the model reached its token limit before the end of the summary")
)

// summaryOf fails if a reply is not fit to replace the history.
func summaryOf(reply model.Reply) (string, error) {
	text := strings.TrimSpace(reply.Text)
	switch {
	case reply.Stop == session.StopRefusal:
		return "", errors.New("the summary was refused or filtered")
	case reply.Stop == session.StopLength:
		return "", errSummaryCut
	case text == "" || len(reply.Calls) > 0:
		return "", errNoSummary
	}
	return text, nil
}

// excerpt writes a message as text of at most about room tokens. Of a call
// and its result, the start and the end say enough, but the model may not have
// read the last results yet.
func excerpt(m fold.Message, room int64, last bool) string {
	brief := int64(500)
	if last && m.Results != nil {
		brief = max(brief, room/2/int64(len(m.Results)))
	}
	var b strings.Builder
	for _, p := range m.User {
		fmt.Fprintf(&b, "User: %s%s\n", p.URI, p.Text)
	}
	for _, block := range m.Assistant {
		if c := block.Call; c != nil {
			fmt.Fprintf(&b, "Agent calls %s %s\n", c.Name, abridge(c.Input, brief))
		} else if block.Text != "" {
			fmt.Fprintf(&b, "Agent: %s\n", block.Text)
		}
	}
	for _, r := range m.Results {
		fmt.Fprintf(&b, "Result: %s\n", abridge(session.TextOf(r.Content), brief))
	}
	return abridge(b.String(), room)
}

func abridge(text string, tokens int64) string {
	size := fold.Tokens(text)
	if size <= tokens {
		return text
	}
	half := int(int64(len(text)) * tokens / size / 2)
	return plaintext.Head(text, half) + " […] " + plaintext.Tail(text, half)
}
