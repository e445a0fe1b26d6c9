package model_test

import (
	"encoding/json"
	"testing"

	"github.com/belay/belay/internal/config"
)

func TestChatJoinsAPairSplitBetweenDeltas(t *testing.T) {
	fragment := func(arguments string) string {
		return `{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"` + arguments + `"}}]}}]}`
	}
	for name, halves := range map[string][2]string{
		"escaped in the arguments": {`\\ud83d`, `\\ude00`},
		"escaped in the event":     {`\ud83d`, `\ude00`},
		"cut within an escape":     {`\\ud83d\\ud`, `e00`},
	} {
		stream := sse(
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"write"}}]}}]}`,
			fragment(`{\"text\":\"`+halves[0]),
			fragment(halves[1]+`\"}`),
			`{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`,
			`[DONE]`,
		)
		settings := serve(t, config.Provider{Type: config.OpenAICompat, APIKey: key}, play(stream))
		reply, err := open(t, settings, "m").Stream(t.Context(), hello, ignore)
		if err != nil || len(reply.Calls) != 1 {
			t.Fatalf("%s: got %+v, %v", name, reply, err)
		}
		var got struct{ Text string }
		if err := json.Unmarshal([]byte(reply.Calls[0].Input), &got); err != nil || got.Text != "😀" {
			t.Errorf("%s: got %s, %v", name, reply.Calls[0].Input, err)
		}
	}
}
