package conversation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// useChatModel chooses a model that costs a dollar for each token of output.
func useChatModel(s *config.Settings, kind string) {
	entry := config.Model{Price: &config.Price{Output: 1e6}}
	s.Model, s.Providers = "local/coder", map[string]config.Provider{"local": {
		Type: kind, BaseURL: "http://127.0.0.1:9/v1", APIKey: "key-of-the-test", Models: map[string]config.Model{"coder": entry, "spare": entry},
	}}
}

func sendDelta(w http.ResponseWriter, delta string) {
	fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s}]}\n\n", delta)
	w.(http.Flusher).Flush()
}

func sendReply(w http.ResponseWriter) {
	sendDelta(w, `{"content":"ok"}`)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// tenTokens and callOfTenTokens have 40 bytes of output each.
const (
	tenTokens       = `{"content":"0123456789012345678901234567890123456789"}`
	callOfTenTokens = `{"tool_calls":[{"index":0,"id":"c","function":{"name":"write","arguments":"{\"text\":\"01234567890123456789012345"}}]}`
)

// ask takes a step as the engine does, which is again if the request was out of date.
func (r *rig) ask(ctx context.Context) error {
	for {
		if _, err := r.Step(ctx, offerTools); !errors.Is(err, ErrOutdated) {
			return err
		}
	}
}

// told returns the notices for the user and the remarks for the model, one a line.
func (r *rig) told() string {
	r.t.Helper()
	err := r.journal.Log().Flush()
	records, readErr := r.journal.Log().Records(r.t.Context())
	if err := errors.Join(err, readErr); err != nil {
		r.t.Fatal(err)
	}
	var text strings.Builder
	for _, record := range records {
		switch e := record.Event.(type) {
		case session.Notice:
			fmt.Fprintln(&text, e.Text)
		case session.Remark:
			fmt.Fprintln(&text, e.Text)
		}
	}
	return text.String()
}

func TestAHostStopsPayingForAReplyThatBreaksOff(t *testing.T) {
	for name, c := range map[string]struct {
		retries  uint32
		fallback string
		budget   float64
		requests int32
		says     string
	}{
		"with the usual retries": {retries: 5, requests: 6, says: "each is billed"},
		"without retries":        {requests: 3, says: "each is billed"},
		"with a fallback":        {retries: 2, fallback: "local/spare", requests: 9, says: "each is billed"},
		"with a budget":          {retries: 5, budget: 15, requests: 2, says: "limits.cost"},
	} {
		inBubble(name, t, func(t *testing.T) {
			var (
				requests atomic.Int32
				r        *rig
			)
			r = newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				time.Sleep(4 * time.Minute) // so that the fallback's period runs out
				sendDelta(w, callOfTenTokens)
			}), func(s *config.Settings, opts *Options) {
				useChatModel(s, config.OpenAICompat)
				s.Limits.Retries, s.FallbackModel = c.retries, c.fallback
				opts.WaitsThroughOutage = func(string) bool { return true }
				opts.MayPay = func() bool { return c.budget == 0 || r.state().Spent < c.budget }
			})
			r.prompt("Write it")
			ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
			defer cancel()
			expect(t, "the error", fmt.Sprint(r.ask(ctx)), c.says)
			expect(t, "the log", r.told(), "your call of write", "smaller calls")
			if got, spent := requests.Load(), r.state().Spent; got != c.requests || math.Abs(spent-10*float64(got)) > 1e-6 {
				t.Errorf("%d requests cost %v; want %d at 10 each", got, spent, c.requests)
			}
		})
	}
}

func TestAHostStopsPayingForAReplyWithoutOutput(t *testing.T) {
	const (
		start      = "event: message_start\ndata: " + `{"type":"message_start","message":{"usage":{"input_tokens":50000}}}`
		thinking   = "event: content_block_start\ndata: " + `{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`
		overloaded = "event: error\ndata: " + `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
	)
	for name, c := range map[string]struct {
		events []string
		says   string
	}{
		"cut at the start":                   {[]string{start}, "each is billed"},
		"cut in a thought":                   {[]string{start, thinking}, "each is billed"},
		"an outage, which is waited through": {[]string{start, overloaded}, "limits.cost"},
	} {
		inBubble(name, t, func(t *testing.T) {
			var r *rig
			r = newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for _, event := range c.events {
					fmt.Fprint(w, event+"\n\n")
				}
			}), func(s *config.Settings, opts *Options) {
				s.Model, s.Providers = "anthropic/claude-sonnet-5-5", map[string]config.Provider{"anthropic": {BaseURL: "http://127.0.0.1:9", APIKey: "key-of-the-test"}}
				opts.WaitsThroughOutage = func(string) bool { return true }
				opts.MayPay = func() bool { return r.state().Spent < 5 }
			})
			r.prompt("Think")
			ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
			defer cancel()
			expect(t, "the error", fmt.Sprint(r.ask(ctx)), c.says)
		})
	}
}

func TestAServerThatHoldsCallsBackIsCutOnlyUntilThatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int32
		r := newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			requests.Add(1)
			_, _ = io.Copy(io.Discard, req.Body)
			sendDelta(w, tenTokens)
			select {
			case <-req.Context().Done():
			case <-time.After(3 * time.Minute):
				sendDelta(w, `{"tool_calls":[{"index":0,"id":"c","function":{"name":"write","arguments":"{}"}}]}`)
				fmt.Fprint(w, "data: [DONE]\n\n")
			}
		}), func(s *config.Settings, _ *Options) { useChatModel(s, config.OpenAICompat) })
		r.converse(3)
		if got := requests.Load(); got != 4 {
			t.Errorf("three replies took %d requests, want one more", got)
		}
	})
}

func TestACancelledReplyIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.Copy(io.Discard, req.Body)
			sendDelta(w, tenTokens)
			<-req.Context().Done()
		}), func(s *config.Settings, _ *Options) { useChatModel(s, config.OpenAICompat) })
		r.prompt("Talk")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := r.ask(ctx); !errors.Is(err, context.DeadlineExceeded) || math.Abs(r.state().Spent-10) > 1e-6 {
			t.Errorf("got %v at a cost of %v", err, r.state().Spent)
		}
	})
}

// converse sends so many prompts of 3,000 tokens, each of which must get a reply.
func (r *rig) converse(prompts int) {
	r.t.Helper()
	for n := range prompts {
		r.prompt(words(fmt.Sprint("prompt-", n), 3000))
		if err := r.ask(r.t.Context()); err != nil {
			r.t.Fatalf("prompt %d: %v", n, err)
		}
		r.journal.Record(session.TurnEnd{Reason: session.StopDone})
	}
}

func TestARequestOverTheMinutesQuotaIsSummedUp(t *testing.T) {
	for name, c := range map[string]struct {
		says     string
		refusals int32
	}{
		"OpenAI":    {"Request too large for coder in organization o on tokens per min (TPM): Limit 30000, Requested 31000.", 1},
		"Anthropic": {"This request would exceed the rate limit for your organization of 30,000 input tokens per minute.", 6},
		"Google":    {"Quota exceeded for metric: generate_content_free_tier_input_token_count, limit: 30000", 6},
	} {
		inBubble(name, t, func(t *testing.T) {
			var refusals atomic.Int32
			r := newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if size, _ := io.Copy(io.Discard, req.Body); size/4 > 33_000 {
					refusals.Add(1)
					http.Error(w, c.says, http.StatusTooManyRequests)
					return
				}
				sendReply(w)
			}), func(s *config.Settings, _ *Options) { useChatModel(s, config.OpenAICompat) })
			r.converse(30)
			expect(t, "the log", r.told(), "30000 tokens a minute")
			if got, window := refusals.Load(), r.state().Meter.Window; got != c.refusals || window != 30_000 {
				t.Errorf("the window is %d after %d refusals", window, got)
			}
		})
	}
}

func TestAReplysLimitOverTheQuotaIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRigWith(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if body, _ := io.ReadAll(req.Body); strings.Contains(string(body), `tokens":40000`) {
				http.Error(w, "Request too large for coder on tokens per min (TPM): Limit 30000, Requested 40000.", http.StatusTooManyRequests)
				return
			}
			sendReply(w)
		}), func(s *config.Settings, _ *Options) {
			useChatModel(s, config.OpenAICompat)
			s.Providers["local"].Models["coder"] = config.Model{MaxTokens: 40_000}
		})
		r.converse(1)
		if repairs := r.state().Repairs["local/coder"]; len(repairs) != 1 {
			t.Errorf("the repairs are %v", repairs)
		}
	})
}

// An ollama loads its model at the first request, and counts the requests that it has had to truncate.
type ollama struct {
	window, truncated atomic.Int64
	isLoaded          atomic.Bool
}

func (o *ollama) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch {
	case req.Method == http.MethodPost:
		if size, _ := io.Copy(io.Discard, req.Body); size/4 > o.window.Load() {
			o.truncated.Add(1)
		}
		o.isLoaded.Store(true)
		sendReply(w)
	case req.URL.Path == "/v1/models":
		fmt.Fprint(w, `{"data":[{"id":"coder:latest"}]}`)
	case req.URL.Path == "/api/ps" && o.isLoaded.Load():
		fmt.Fprintf(w, `{"models":[{"name":"coder:8b","context_length":1},{"name":"coder:latest","context_length":%d}]}`, o.window.Load())
	}
}

func TestOllamasContextIsTheWindow(t *testing.T) {
	start := func(t *testing.T, isLoaded bool, setting int64) (*rig, *ollama) {
		server := &ollama{}
		server.window.Store(16_384)
		server.isLoaded.Store(isLoaded)
		return newRigWith(t, server, func(s *config.Settings, _ *Options) {
			useChatModel(s, config.Ollama)
			s.Providers["local"].Models["coder"] = config.Model{ContextWindow: setting}
		}), server
	}
	check := func(r *rig, server *ollama, window, truncated int64) {
		r.t.Helper()
		got, advised := r.state().Meter.Window, strings.Count(r.told(), "OLLAMA_CONTEXT_LENGTH")
		if got != window || server.truncated.Load() != truncated || advised != 1 {
			r.t.Errorf("the window is %d, %d requests were truncated, and the user was advised %d times", got, server.truncated.Load(), advised)
		}
	}
	inBubble("learned from the first request, and again once it is raised", t, func(t *testing.T) {
		r, server := start(t, false, 0)
		r.converse(12)
		check(r, server, 16_384, 0)
		server.window.Store(64_000)
		r.converse(1)
		check(r, server, 64_000, 0)
	})
	inBubble("a setting only lowers it", t, func(t *testing.T) {
		r, server := start(t, true, 40_000)
		r.converse(1)
		check(r, server, 16_384, 0)
		server.window.Store(64_000)
		r.converse(1)
		check(r, server, 40_000, 0)
	})
	// The reply to a truncated request is dropped. The summary that follows shows that the step was made again.
	for name, c := range map[string]struct {
		isLoaded  bool
		truncated int64
	}{"a long history, loaded": {true, 0}, "a long history, not loaded": {false, 1}} {
		inBubble(name, t, func(t *testing.T) {
			r, server := start(t, c.isLoaded, 0)
			for range 10 {
				r.prompt(words("old", 3000))
				r.journal.Record(session.StepStart{}, session.Text{Text: "ok"}, session.StepEnd{}, session.TurnEnd{Reason: session.StopDone})
			}
			r.converse(1)
			check(r, server, 16_384, c.truncated)
			if used := r.state().Meter.Used; used > 16_384 {
				t.Errorf("the answered request had %d tokens", used)
			}
		})
	}
}
