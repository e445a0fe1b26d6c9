package model_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func failureOf(t *testing.T, m *model.Model) *model.Failure {
	t.Helper()
	_, err := m.Stream(t.Context(), hello, ignore)
	f, ok := errors.AsType[*model.Failure](err)
	if !ok {
		t.Fatalf("want a failure, got %v", err)
	}
	return f
}

func TestRefusalsAreSortedAndNoSDKRetries(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		for _, c := range []struct {
			status       int
			after, body  string
			kind         model.Kind
			wait, window int64
			says         string
		}{
			{429, "7", `{"error":{"message":"slow down"}}`, model.Temporary, 7, 0, "slow down"},
			{429, "", `{"error":{"message":"quota","details":[{"retryDelay":"9s"}]}}`, model.Temporary, 9, 0, "try again"},
			{429, "", `{"error":{"message":"Please try again in 1m2s."}}`, model.Temporary, 62, 0, "try again"},
			{429, "", `{"error":{"message":"Please retry after 20 seconds."}}`, model.Temporary, 20, 0, "try again"},
			{429, "", `{"error":{"message":"Quota exceeded, limit: 0, model: pro. Please retry in 9s."}}`, model.Final, 0, 0, "no quota at all"},
			{429, "", `{"error":{"message":"no more","code":"insufficient_quota"}}`, model.Final, 0, 0, "billing"},
			{529, "", `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, model.Temporary, 0, 0, "Overloaded"},
			{502, "", `<html><img src="image.png">`, model.Temporary, 0, 0, "502"},
			{500, "", `{"error":{"message":"image input is not supported"}}`, model.BadImage, 0, 0, "image"},
			{404, "", `{"error":{"message":"No endpoints found that support image input","code":404}}`, model.BadImage, 0, 0, "image"},
			{400, "", `{"error":{"message":"m is not a multimodal model"}}`, model.BadImage, 0, 0, "multimodal"},
			{404, "", `{"error":{"message":"The model image-1 does not exist"}}`, model.Final, 0, 0, "belay models"},
			{404, "", `{"error":{"message":"unknown"}}`, model.Final, 0, 0, "belay models"},
			{400, "", `{"error":{"message":"API key not valid."}}`, model.Final, 0, 0, "apiKey"},
			{400, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"the cause\"}}"}}}`, model.Final, 0, 0, ": the cause"},
			{400, "", `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, model.Overflow, 0, 200000, "too long"},
			{400, "", `{"error":{"message":"This model's maximum context length is 8192 tokens."}}`, model.Overflow, 0, 8192, "8192"},
			{400, "", `{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}`, model.Overflow, 0, 8, "exceeds"},
			{400, "", `{"error":{"type":"exceed_context_size_error","message":"too much","n_ctx":1024}}`, model.Overflow, 0, 1024, "too much"},
			{400, "", `{"message":"Input is too long for requested model."}`, model.Overflow, 0, 0, "too long"},
			{400, "", `{"error":{"message":"Your request exceeded model token limit: 262144 (requested: 270000)"}}`, model.Overflow, 0, 262144, "limit"},
			{400, "", `{"error":{"code":"1261","message":"Prompt exceeds max length"}}`, model.Overflow, 0, 0, "length"},
			{400, "", `{"error":{"message":"Range of input length should be [1, 129024]"}}`, model.Overflow, 0, 129024, "length"},
			{400, "", `{"error":{"message":"prompt token count of 130389 exceeds the limit of 128000"}}`, model.Overflow, 0, 128000, "limit"},
			{400, "", `{"error":{"message":"Input tokens exceed the configured limit of 272000 tokens."}}`, model.Overflow, 0, 272000, "limit"},
			{422, "", "{\"error\":\"`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000\"}", model.Overflow, 0, 8192, "8192"},
			{400, "", `{"error":{"code":"1261","message":"Prompt too long"}}`, model.Overflow, 0, 0, "too long"},
			{400, "", `{"error":{"message":"Input length 50000 exceeds the maximum allowed input length of 32,768 tokens."}}`, model.Overflow, 0, 32768, "input length"},
			{400, "", `{"error":{"message":"Prompt has 9,000 tokens, but the configured context size is 8,192 tokens"}}`, model.Overflow, 0, 8192, "context size"},
			{400, "", `{"error":{"message":"The conversation is too long for this model"}}`, model.Overflow, 0, 0, "too long"},
			{400, "", `{"error":{"message":"Input tokens (9000) exceed what this model takes"}}`, model.Overflow, 0, 0, "exceed"},
			{400, "", `{"error":{"message":"decoded body exceeds 4194304 bytes"}}`, model.Overflow, 0, 0, "bytes"},
			{400, "", `{"error":{"message":"Invalid 'messages[3].content': string too long.","code":"string_above_max_length"}}`, model.Overflow, 0, 0, "too long"},
			{400, "", `{"error":{"message":"Invalid 'tools[9].function.description': string too long.","code":"string_above_max_length"}}`, model.Final, 0, 0, "tools[9]"},
			{503, "", `{"error":{"message":"Rate limit: input tokens exceeded"}}`, model.Temporary, 0, 0, "try again"},
			{429, "3", `{"error":{"message":"Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 32145."}}`, model.Overflow, 0, 30000, "too large"},
			{413, "", `{"error":{"message":"Request too large for model m on tokens per minute (TPM): Limit 6000, Requested 7591"}}`, model.Overflow, 0, 6000, "too large"},
			{429, "", `{"error":{"message":"Request too large for m on tokens per min (TPM): Limit 0, Requested 9."}}`, model.Final, 0, 0, "no quota at all"},
			{429, "", `{"error":{"message":"Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 25000, Requested 9000."}}`, model.Temporary, 0, 0, "try again"},
			{413, "", `{"error":{"message":"the body exceeds the limit of 20 MB"}}`, model.Overflow, 0, 0, "20 MB"},
		} {
			var requests atomic.Int32
			f := failureOf(t, w.open(t, key, func(rw http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				rw.Header().Set("Retry-After", c.after)
				http.Error(rw, c.body, c.status)
			}))
			if f.Kind != c.kind || f.Wait != time.Duration(c.wait)*time.Second || f.Window != c.window || !strings.Contains(f.Error(), c.says) || requests.Load() != 1 {
				t.Errorf("%s: got %#v after %d requests", c.body, f, requests.Load())
			}
		}
	})
}

func TestErrorsWithinAStream(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		for report, want := range map[string]model.Kind{
			sse(`{"type":"error","error":{"type":"overloaded_error"}}`):                                                          model.Temporary,
			sse(`{"type":"error","error":{"type":"invalid_request_error"}}`):                                                     model.Final,
			sse(`{"type":"error","error":{"code":"context_length_exceeded"}}`):                                                   model.Overflow,
			sse(`{"type":"error","error":{"message":"Request too large for m on tokens per min (TPM): Limit 9, Requested 10"}}`): model.Overflow,
			sse(`{"type":"error","error":{"message":"decoded body exceeds 9 bytes"}}`):                                           model.Overflow,
			sse(`{"type":"error","error":{"message":"Input tokens exceed the quota per minute"}}`):                               model.Temporary,
			sse(`{"type":"error","error":{"message":"Images are not supported"}}`):                                               model.BadImage,
			"{\n \"error\": {\n  \"code\": 503\n }\n}\n":                                                                         model.Temporary,
		} {
			if f := failureOf(t, w.open(t, key, play(w.say("a")+report))); f.Kind != want {
				t.Errorf("%s: got %#v", report, f)
			}
		}
	})
}

func TestRefusalIsAStopReason(t *testing.T) {
	check := func(w wire, handler http.HandlerFunc) {
		t.Helper()
		if got, err := w.open(t, key, handler).Stream(t.Context(), hello, ignore); err != nil || got.Stop != session.StopRefusal {
			t.Errorf("%s: got %+v, %v", w.name, got, err)
		}
	}
	check(wires[0], play(sse(`{"choices":[{"delta":{"refusal":"No."}}]}`)+wires[0].stop))
	check(wires[1], play(sse(`{"type":"response.refusal.delta","delta":"No."}`)+wires[1].stop))
	check(wires[2], play(sse(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, `{"type":"message_stop"}`)))
	check(wires[3], play(sse(`{"promptFeedback":{"blockReason":"SAFETY"}}`)))
	check(wire{name: "azure", kind: config.Azure}, func(rw http.ResponseWriter, _ *http.Request) {
		http.Error(rw, `{"error":{"code":"content_filter","message":"filtered"}}`, http.StatusBadRequest)
	})
	check(wire{name: "openrouter", kind: config.OpenRouter}, func(rw http.ResponseWriter, _ *http.Request) {
		http.Error(rw, `{"error":{"code":403,"message":"moderated","metadata":{"flagged_input":"x"}}}`, http.StatusForbidden)
	})
}

func TestKeepalivesDoNotHideAStall(t *testing.T) {
	for i, keepalive := range []string{
		": ping\n\n" + sse(`{"choices":[]}`, `{"choices":[{"delta":{"role":"assistant","tool_calls":[{"index":0}]}}]}`),
		sse(`{"type":"keepalive","sequence_number":2}`), sse(`{"type": "ping"}`), sse(`{"candidates":[]}`),
	} {
		keepalive += wires[i].say("")
		s := serve(t, config.Provider{Type: wires[i].kind, APIKey: key}, func(rw http.ResponseWriter, r *http.Request) {
			play(wires[i].say("a"))(rw, r)
			for tick, end := time.Tick(time.Millisecond), time.Now().Add(5*time.Second); r.Context().Err() == nil && time.Now().Before(end); <-tick {
				play(keepalive)(rw, r)
				rw.(http.Flusher).Flush()
			}
		})
		s.Limits.Stall = 50 * time.Millisecond
		if f := failureOf(t, open(t, s, "gpt-5")); f.Kind != model.Temporary || !strings.Contains(f.Error(), "stalled") {
			t.Errorf("%q: got %#v", keepalive, f)
		}
	}
}

func TestPingsDuringAThoughtAreNoStall(t *testing.T) {
	for i, c := range []struct{ thought, ping string }{
		{sse(`{"choices":[{"delta":{"reasoning":"hm"}}]}`), ": processing\n\n"},
		{sse(`{"type":"response.output_item.added","item":{"type":"reasoning"}}`), sse(`{"type":"keepalive"}`)},
		{sse(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}`), sse(`{"type":"ping"}`)},
	} {
		const stall = 500 * time.Millisecond
		s := serve(t, config.Provider{Type: wires[i].kind, APIKey: key}, func(rw http.ResponseWriter, r *http.Request) {
			play(c.thought)(rw, r)
			for tick, end := time.Tick(time.Millisecond), time.Now().Add(2*stall); time.Now().Before(end); <-tick {
				play(c.ping)(rw, r)
				rw.(http.Flusher).Flush()
			}
			play(wires[i].stop)(rw, r)
			rw.(http.Flusher).Flush()
			<-r.Context().Done() // nor does a connection that stays open hold the reply up
		})
		s.Limits.Stall = stall
		if _, err := open(t, s, "gpt-5").Stream(t.Context(), hello, ignore); err != nil {
			t.Errorf("%s: %v", wires[i].name, err)
		}
	}
}

func TestAModelsNameSaysNothingOfImages(t *testing.T) {
	s := serve(t, config.Provider{Type: config.OpenAICompat, APIKey: key}, func(rw http.ResponseWriter, _ *http.Request) {
		http.Error(rw, `{"error":{"message":"The model big-vision is not supported"}}`, http.StatusNotFound)
	})
	if f := failureOf(t, open(t, s, "big-vision")); f.Kind != model.Final {
		t.Errorf("got %#v", f)
	}
}
