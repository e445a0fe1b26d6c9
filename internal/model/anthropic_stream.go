package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// maxAccumulated bounds an answer's text, thoughts and calls. Anthropic's SDK copies all of the text so far
// for each delta.
const maxAccumulated = 32 << 20

var errLongContent = fmt.Errorf("the provider's answer holds more than the limit of %d MiB; set maxTokens for the model", maxAccumulated>>20)

// addPart adds one part that fantasy has decoded from an Anthropic stream.
func (a *answer) addPart(part fantasy.StreamPart) {
	switch part.Type {
	case fantasy.StreamPartTypeTextDelta:
		a.text(part.Delta)
	case fantasy.StreamPartTypeReasoningStart:
		if a.hasText { // the thought may have no text
			a.endMessage()
		}
		a.reasoningOpen = true
	case fantasy.StreamPartTypeReasoningDelta:
		a.reasoning(part.Delta)
	case fantasy.StreamPartTypeReasoningEnd:
		a.reasoningOpen = false
		if seal, ok := part.ProviderMetadata[anthropic.Name].(*anthropic.ReasoningOptionMetadata); ok {
			a.seal(session.Seal{Provider: config.Anthropic, Signature: []byte(seal.Signature), Encrypted: seal.RedactedData})
		}
	case fantasy.StreamPartTypeToolInputStart:
		if !part.ProviderExecuted {
			a.announce(part.ToolCallName)
		}
	case fantasy.StreamPartTypeToolInputDelta:
		a.extend(part.ToolCallInput)
	case fantasy.StreamPartTypeToolCall:
		if !part.ProviderExecuted {
			a.begin(call{id: part.ID, name: part.ToolCallName, input: []byte(part.ToolCallInput)})
		}
	case fantasy.StreamPartTypeFinish:
		u := part.Usage
		a.usage = session.Usage{Input: u.InputTokens, Output: u.OutputTokens, CacheRead: u.CacheReadTokens, CacheWrite: u.CacheCreationTokens}
		a.stop = stopReason(part.FinishReason)
	}
	if !strings.HasSuffix(string(part.Type), "_delta") || part.Delta != "" || part.ToolCallInput != "" {
		a.watch.alive()
	}
}

func stopReason(reason fantasy.FinishReason) session.StopReason {
	switch reason {
	case fantasy.FinishReasonLength:
		return session.StopLength
	case fantasy.FinishReasonContentFilter:
		return session.StopRefusal
	}
	return session.StopDone
}

// A watchedBody is a response body that fantasy reads. It sees what fantasy does not report: pings, the
// last event, and the token counts of a reply that never finishes.
type watchedBody struct {
	io.ReadCloser
	answer *answer

	head  []byte
	size  int
	ended bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.answer.beforeWait()
	if b.ended {
		b.answer.watch.ending()
	}
	n, err := b.ReadCloser.Read(p)
	b.head = append(b.head, p[:min(n, 4096-len(b.head))]...)
	b.size += n
	b.ended = b.ended || bytes.Contains(p[:n], []byte("event: message_stop\n"))
	b.answer.watch.keptAlive()
	switch {
	case b.size > maxStream:
		return n, errLongStream
	case b.answer.written > maxAccumulated:
		return n, errLongContent
	case b.ended && err != nil:
		return n, io.EOF
	}
	return n, err
}

// anthropicUsage has the token counts in the first event of Anthropic's stream.
type anthropicUsage struct {
	Input       int64 `json:"input_tokens"`
	Output      int64 `json:"output_tokens"`
	CacheRead   int64 `json:"cache_read_input_tokens"`
	CacheWrite  int64 `json:"cache_creation_input_tokens"`
	CacheWrites struct {
		Hour int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

// startUsage returns the counts with which the stream has started, or zeros.
func (b *watchedBody) startUsage() anthropicUsage {
	_, event, _ := bytes.Cut(b.head, []byte("data:"))
	if _, wrapped, isBedrock := bytes.Cut(b.head, []byte(`"bytes":`)); isBedrock && event == nil {
		_ = json.NewDecoder(bytes.NewReader(wrapped)).Decode(&event) // from base64
	}
	var start struct {
		Message struct{ Usage anthropicUsage }
	}
	_ = json.NewDecoder(bytes.NewReader(event)).Decode(&start) // else nothing was counted
	return start.Message.Usage
}

// explain turns fantasy's error about this body into a failure.
func (b *watchedBody) explain(err error) error {
	_, report, reported := strings.Cut(err.Error(), "{")
	start := bytes.TrimSpace(b.head)
	switch isText := len(start) > 0 && start[0] >= ' '; { // Bedrock's stream is binary
	case errors.Is(err, errLongContent):
		return errLongContent
	case errors.Is(err, errLongStream):
		return errLongStream
	case isText && !isFraming(start) && !bytes.HasPrefix(start, []byte("data")):
		return notAStream(start)
	case reported && json.Valid([]byte("{"+report)):
		return streamError([]byte("{" + report))
	case strings.Contains(err.Error(), "Exception"): // Bedrock's
		return streamError([]byte(err.Error()))
	}
	return errCut
}
