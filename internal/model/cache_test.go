package model_test

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/session"
)

func TestAKeepAliveRepeatsTheRequestAndAsksForLittle(t *testing.T) {
	for _, c := range []struct {
		kind, id string
		wire     wire
		isShort  bool
	}{
		{config.Anthropic, "claude-sonnet-5-5", wires[2], true},
		{config.Anthropic, "claude-haiku-4-5", wires[2], false}, // the limit must be above its budget for thinking
		{config.OpenRouter, "anthropic/claude-sonnet-5.5", wires[0], true},
		{config.OpenRouter, "anthropic/claude-haiku-4.5", wires[0], false},
		{config.Vercel, "anthropic/claude-sonnet-5.5", wires[0], true},
	} {
		t.Run(c.kind+"/"+c.id, func(t *testing.T) {
			bodies := make(chan string, 2)
			m := open(t, serve(t, config.Provider{Type: c.kind, APIKey: key}, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				bodies <- string(body)
				play(c.wire.start+c.wire.say("ok"))(w, r)
				if isKeepAlive := len(bodies) == 2; isKeepAlive && !c.isShort {
					_ = http.NewResponseController(w).Flush()
					<-r.Context().Done() // the reply would go on, at a price
					return
				}
				play(c.wire.stop)(w, r)
			}), c.id)
			request := withTool
			request.System, request.Effort, request.Stable, request.Messages = "Be brief.", "high", []int{1, 2}, hello.Messages
			request.Size = 3
			for range 5 {
				request.Messages = append(request.Messages, fold.Message{Assistant: []fold.Block{{Text: "yes"}}}, fold.Message{User: session.Plain("and?")})
			}
			if _, err := m.Stream(t.Context(), request, ignore); err != nil {
				t.Fatal(err)
			}
			if reply, err := m.KeepAlive(t.Context(), request); err != nil || reply.Usage.CacheRead != 3 || reply.Cost == 0 {
				t.Fatalf("%+v, %v", reply, err)
			}
			first, second := <-bodies, <-bodies
			if marks := strings.Count(first, "cache_control"); marks != 4 {
				t.Errorf("%d marks, where Claude takes 4", marks)
			}
			step, _ := splitLimit(t, first)
			keepAlive, limit := splitLimit(t, second)
			if !reflect.DeepEqual(step, keepAlive) || (limit == "16") != c.isShort {
				t.Errorf("the step sent\n%s\nand the keep-alive\n%s", first, second)
			}
		})
	}
}

// splitLimit returns a request's members without the limit of its reply, and that limit.
func splitLimit(t *testing.T, body string) (members map[string]json.RawMessage, limit string) {
	t.Helper()
	if err := json.Unmarshal([]byte(body), &members); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"max_tokens", "max_completion_tokens"} {
		limit += string(members[name])
		delete(members, name)
	}
	return members, limit
}
