package model_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// priced returns a provider whose model "m" costs a dollar for a token of input, and ten for one of output.
func priced(kind string) config.Provider {
	price := &config.Price{Input: 1e6, Output: 10e6, CacheRead: 0.1e6, CacheWrite: 1.25e6}
	return config.Provider{Type: kind, APIKey: key, Region: "us-east-1", Models: map[string]config.Model{"m": {Price: price}}}
}

func TestACutReplyIsCounted(t *testing.T) {
	req := withTool
	req.Size, req.Cached = 10, 3
	piece := strings.Repeat("word", 50)
	check := func(t *testing.T, kind string, handler http.HandlerFunc) {
		t.Helper()
		got, err := open(t, serve(t, priced(kind), handler), "m").Stream(t.Context(), req, ignore)
		f, failed := errors.AsType[*model.Failure](err)
		u := got.Usage
		if !failed || !f.Billed || u.Input != 7 || u.CacheRead != 3 || u.Output < 100 || u.Output > 102 || got.Cost < 1007 {
			t.Errorf("got %+v, %#v", got, err)
		}
	}
	eachWire(t, func(t *testing.T, w wire) {
		check(t, w.kind, play(w.start+w.say(piece)+w.say(piece)))
		if w.args != "" {
			check(t, w.kind, play(w.start+w.say(piece)+w.openCall+fmt.Sprintf(w.args, piece)))
		}
		got, err := open(t, serve(t, priced(w.kind), play(w.start)), "m").Stream(t.Context(), req, ignore)
		if f, failed := errors.AsType[*model.Failure](err); !failed || f.Billed != (got.Cost > 0) || got.Usage.Output > 1 {
			t.Errorf("before any output: got %+v, %#v", got, err)
		}
	})
	req.Size = 999 // Bedrock's own count wins
	check(t, config.Bedrock, playAWS(wires[2].start+wires[2].say(piece+piece), ""))
}

func TestAWriteForAnHourCostsTwiceTheInput(t *testing.T) {
	stream := sse(`{"type":"message_start","message":{"usage":{"cache_creation_input_tokens":100,"cache_creation":{"ephemeral_1h_input_tokens":60}}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)
	got, err := open(t, serve(t, priced(config.Anthropic), play(stream)), "m").Stream(t.Context(), hello, ignore)
	if want := 60*2 + 40*1.25; err != nil || math.Abs(got.Cost-want) > 1e-9 {
		t.Errorf("got %+v, %v; want %v", got, err, want)
	}
}

func TestClaudeIsAskedToStreamItsCallsUnlessThatIsRefused(t *testing.T) {
	w := wires[2]
	for kind, accept := range map[string]http.HandlerFunc{config.Anthropic: play(w.stop), config.Bedrock: playAWS(w.stop, "")} {
		for _, says := range []string{"tools.0.custom.eager_input_streaming: Extra inputs are not permitted", "invalid beta flag", "unknown field"} {
			m := open(t, serve(t, priced(kind), func(rw http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				has(t, string(body), `"name":"t"`, `"input_schema":{`, "cache_control")
				if strings.Contains(string(body), `"eager_input_streaming":true`) {
					http.Error(rw, says, http.StatusBadRequest)
					return
				}
				accept(rw, r)
			}), "claude-sonnet-5-5")
			if repairs, err := streamRepaired(t, m, withTool); err != nil || repairs != 1 {
				t.Errorf("%s, %s: %v after %d repairs", kind, says, err, repairs)
			}
		}
	}
}

func TestClaudesInvalidArgumentsArriveAsWritten(t *testing.T) {
	w := wires[2]
	got, err := w.open(t, key, play(w.start+w.openCall+fmt.Sprintf(w.args, `{\"n\": one`)+sse(`{"type":"content_block_stop","index":1}`)+w.stop)).Stream(t.Context(), withTool, ignore)
	if err != nil || len(got.Calls) != 1 || got.Calls[0].Input != `{"n": one` {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestGeminisContinuationIsFollowed(t *testing.T) {
	w := wires[3]
	finish := func(more string) string {
		return sse(`{"candidates":[{"finishReason":"CONTINUATION"` + more + `}],"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":2}}`)
	}
	ask := func(byToken map[string]string) model.Reply {
		got, err := open(t, serve(t, priced(w.kind), func(rw http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			_, token, _ := strings.Cut(string(body), `"continuationToken":"`)
			token, _, _ = strings.Cut(token, `"`)
			play(byToken[token])(rw, r)
		}), "m").Stream(t.Context(), withTool, ignore)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	first := w.say("a") + finish(`,"continuationToken":"one"`)
	got := ask(map[string]string{
		"":    first,
		"one": w.say("b") + sse(`{"candidates":[{"continuationToken":"two"}]}`) + finish(""),
		"two": w.call + w.stop,
	})
	if got.Text != "ab" || len(got.Calls) != 1 || got.Usage != (session.Usage{Input: 9, Output: 9}) ||
		got.Reread != (session.Usage{Input: 16, CacheRead: 3}) || math.Abs(got.Cost-115.3) > 1e-9 {
		t.Errorf("got %+v", got)
	}
	for name, byToken := range map[string]map[string]string{
		"no token":       {"": w.say("a") + finish("")},
		"the same token": {"": first, "one": first},
		"without end":    {"": first, "one": finish(`,"continuationToken":"two"`), "two": first},
	} {
		if got := ask(byToken); got.Stop != session.StopLength {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
