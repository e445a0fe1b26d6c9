package model_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	pngcodec "image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/internal/ui/view"
	"github.com/belay/belay/session"
)

// roundTrip returns the request that follows a reply, by way of a stored log.
func (w wire) roundTrip(t *testing.T, stream string) string {
	t.Helper()
	var history fold.History
	store := func(e session.Event) {
		data, _ := json.Marshal(e)
		stored, err := session.Decode(e.Kind(), data)
		if err != nil {
			t.Fatal(err)
		}
		history.Apply(stored)
	}
	store(session.Prompt{Content: session.Plain("go")})
	store(session.StepStart{})
	reply, err := w.open(t, key, play(stream+w.stop)).Stream(t.Context(), hello, store)
	if err != nil {
		t.Fatal(err)
	}
	store(session.StepEnd{Model: "local/gpt-5"})
	for i, c := range reply.Calls {
		store(session.ToolCall{ID: fmt.Sprint("own", i), ModelID: c.ID, Name: c.Name, Input: c.Input})
	}
	store(session.StepStart{})
	return w.sent(t, model.Request{Messages: history.Messages()})
}

func TestAReplyGoesBackAsItCame(t *testing.T) {
	index := -1
	block := func(start, delta string) string {
		index++
		return sse(fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, start),
			fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta), fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
	}
	thought := func(signature string) string {
		return block(`{"type":"thinking"}`, `{"type":"signature_delta","signature":"`+signature+`"}`)
	}
	call := func(id string) string {
		return block(`{"type":"tool_use","name":"t","id":"`+id+`"}`, `{"type":"input_json_delta","partial_json":"{}"}`)
	}
	text := func(words string) string { return block(`{"type":"text"}`, `{"type":"text_delta","text":"`+words+`"}`) }
	inOrder(t, wires[2].roundTrip(t, thought("s1")+text("first")+call("toolu_a")+thought("s2")+call("toolu_b")+text("last")),
		`"s1"`, `"first"`, `"toolu_a"`, `"s2"`, `"toolu_b"`, `"last"`, `"tool_use_id":"toolu_a"`)

	item := func(members string) string {
		return sse(`{"type":"response.output_item.done","item":{` + members + `}}`)
	}
	w := wires[1]
	inOrder(t, w.roundTrip(t, w.say("first")+item(`"type":"message","phase":"commentary"`)+w.call+
		item(`"type":"reasoning","encrypted_content":"sealed"`)+w.say("last")+item(`"type":"message","phase":"final_answer"`)),
		`"first"`, `"phase":"commentary"`, `"c1"`, `"sealed"`, `"last"`, `"phase":"final_answer"`)

	kimi := strings.Replace(wires[0].call, "c1", "functions.read:0", 1)
	inOrder(t, wires[0].roundTrip(t, sse(`{"choices":[{"delta":{"reasoning":"hm"}}]}`)+kimi),
		`"reasoning":"hm"`, `"id":"functions.read:0"`, `"tool_call_id":"functions.read:0"`)

	inOrder(t, wires[3].roundTrip(t, wires[3].say("so")+sse(`{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"//79"}]}}]}`)),
		`"text":"so","thoughtSignature":"//79"`)
}

func TestThinkTagsAreThoughtsWhereverTheyAreCut(t *testing.T) {
	for text, want := range map[string][2]string{
		` <think>a<b</think>  Four.`: {"a<b", "Four."},
		`<think>never closed</th`:    {"never closed</th", ""},
		`Use <think> tags.`:          {"", "Use <think> tags."},
		`<th`:                        {"", "<th"},
	} {
		for cut := range len(text) {
			var got [2]string
			w := wires[0]
			_, err := w.open(t, key, play(w.say(text[:cut])+w.say(text[cut:])+w.stop)).Stream(t.Context(), hello, func(e session.Event) {
				switch e := e.(type) {
				case session.Reasoning:
					got[0] += e.Text
				case session.Text:
					got[1] += e.Text
				}
			})
			if err != nil || got != want {
				t.Errorf("%q cut at %d: got %q, %v", text, cut, got, err)
			}
		}
	}
}

func TestACallWrittenAsTextIsAMistake(t *testing.T) {
	for text, want := range map[string]bool{
		"I will look.\n<tool_call>\n<function=read>":              true,
		`[TOOL_CALLS]read{"path": "a"}`:                           true,
		"```json\n{\"name\": \"read\", \"arguments\": {}}\n```":   true,
		`{"name": "Ada", "arguments": {}}`:                        false,
		"Qwen writes `<tool_call>`, as in\n```\n<tool_call>\n```": false,
	} {
		if toModel, _ := (model.Reply{Text: text}).Mistake([]model.Tool{{Name: "read"}}); (toModel != "") != want {
			t.Errorf("%q: got %q", text, toModel)
		}
	}
}

func TestTheLastRequestsEndKeepsItsCacheMark(t *testing.T) {
	req := withTool
	req.Messages = []fold.Message{hello.Messages[0], {}, {}}
	for i := range 30 {
		id := fmt.Sprint("c", i)
		req.Messages[1].Assistant = append(req.Messages[1].Assistant, fold.Block{Call: &fold.Call{ID: id, Name: "t", Input: "{}"}})
		req.Messages[2].Results = append(req.Messages[2].Results, fold.Result{ID: id})
	}
	requests := make(chan string, 1)
	gateway := open(t, serve(t, config.Provider{Type: config.OpenRouter, APIKey: key}, record(requests, play(wires[0].stop))), "anthropic/new")
	if _, err := gateway.Stream(t.Context(), req, ignore); err != nil {
		t.Fatal(err)
	}
	for body, want := range map[string]string{wires[2].sent(t, req): `"hello","cache_control"`, <-requests: `{"type":"ephemeral"},"text":"hello"`} {
		has(t, body, want)
		if marks := strings.Count(body, "cache_control"); marks != 3 {
			t.Errorf("%d marks in %s", marks, body)
		}
	}
}

func TestASummaryGetsTheLowestEffort(t *testing.T) {
	requests := make(chan string, 1)
	p := config.Provider{Models: map[string]config.Model{"m": {Efforts: []string{"high", "low"}, Effort: "high"}}}
	req := hello
	req.MaxTokens = 9000
	if _, err := open(t, serve(t, p, record(requests, play(wires[0].stop))), "m").Stream(t.Context(), req, ignore); err != nil {
		t.Fatal(err)
	}
	has(t, <-requests, `"reasoning_effort":"low"`, `"max_tokens":9000`)
}

func TestALargeImageIsScaledDownOrDroppedAlone(t *testing.T) {
	var wide bytes.Buffer
	if err := pngcodec.Encode(&wide, image.NewGray(image.Rect(0, 0, 9000, 90))); err != nil {
		t.Fatal(err)
	}
	body := wires[0].sent(t, model.Request{Messages: []fold.Message{{User: []session.Part{
		{Type: session.ImagePart, Data: wide.Bytes()[:100]},
		{Type: session.ImagePart, Data: wide.Bytes()},
	}}}})
	has(t, body, "cannot be scaled down")
	data, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(`base64,([^"]+)`).FindStringSubmatch(body)[1])
	if size, err := pngcodec.DecodeConfig(bytes.NewReader(data)); err != nil || size.Width != 2000 || size.Height != 19 && size.Height != 20 {
		t.Errorf("got %d by %d, %v", size.Width, size.Height, err)
	}
}

func TestResponsesCountsReasoningThatIsOnlyInTheTotal(t *testing.T) {
	stream := sse(`{"type":"response.completed","response":{"usage":{"input_tokens":10,"output_tokens":5,"total_tokens":115}}}`)
	reply, err := wires[1].open(t, key, play(stream)).Stream(t.Context(), hello, ignore)
	if err != nil || reply.Usage.Output != 105 {
		t.Errorf("got %+v, %v", reply.Usage, err)
	}
}

func TestMessagesOfOneReplyStayApart(t *testing.T) {
	added := sse(`{"type":"response.output_item.added","item":{"type":"message"}}`)
	phase := sse(`{"type":"response.output_item.done","item":{"type":"message","phase":"commentary"}}`)
	block := func(index int, kind, delta string) string {
		return sse(fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":%q}}`, index, kind),
			fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta), fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
	}
	chat, responses := wires[0], wires[1]
	for name, c := range map[string]struct {
		wire   int
		stream string
	}{
		"around a call":  {0, chat.say("a") + chat.call + chat.say("b")},
		"with phases":    {1, added + responses.say("a") + phase + added + responses.say("b")},
		"without phases": {1, added + responses.say("a") + added + responses.say("b")},
		"a silent thought": {2, block(0, "text", `{"type":"text_delta","text":"a"}`) +
			block(1, "thinking", `{"type":"signature_delta","signature":"s"}`) + block(2, "text", `{"type":"text_delta","text":"b"}`)},
	} {
		var (
			paragraphs view.Paragraphs
			shown      string
		)
		w := wires[c.wire]
		_, err := w.open(t, key, play(c.stream+w.stop)).Stream(t.Context(), hello, func(e session.Event) {
			if text, ok := paragraphs.Apply(session.Record{Event: e}).Event.(session.Text); ok {
				shown += text.Text
			}
		})
		if err != nil || shown != "a\n\nb" {
			t.Errorf("%s: %q, %v", name, shown, err)
		}
	}
}
