package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
)

const newEra = `"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"resources":{}}}`

func (r *rig) names() (names []string) {
	for _, t := range r.Tools() {
		names = append(names, t.Name)
	}
	return names
}

func TestAliases(t *testing.T) {
	valid, taken := regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`), map[string]bool{}
	long := strings.Repeat("x", 90)
	pairs := [][2]string{{"a", "b.c"}, {"a", "b/c"}, {"a", "b_c"}, {"a", long + "1"}, {"a", long + "2"}, {long, "t"}, {"1st", "t"}, {"", "日本"}}
	for _, pair := range pairs {
		got := alias(pair[0], pair[1], taken)
		if alone := alias(pair[0], pair[1], map[string]bool{}); !valid.MatchString(got) || got != alone {
			t.Errorf("%q is %q among others and %q alone", pair, got, alone)
		}
	}
	alias("a", "b__c", taken)
	if alias("a__b", "c", taken); len(taken) != len(pairs)+2 || !taken["a__b_c"] {
		t.Errorf("got %v", taken)
	}
}

func TestPagesAndFilters(t *testing.T) {
	p := &peer{script: map[string]string{"server/discover": newEra}, on: func(m received) string {
		switch {
		case m.Method != "tools/list":
			return ""
		case strings.Contains(string(m.Params), `"cursor":"2"`): // and the cursor never moves on
			return `"result":{"tools":[{"name":"git/log"},{"name":7},{"name":"b"}],"nextCursor":"2"}`
		}
		return `"result":{"tools":[{"name":"b"},{"name":"a"}],"nextCursor":"2"}`
	}}
	for want, s := range map[string]config.Server{
		"[p__a p__b p__list_resources p__read_resource]": {ExcludedTools: []string{"git*"}},
		"[p__b p__read_resource]":                        {AllowedTools: []string{"b", "read_*"}},
	} {
		contains(t, fmt.Sprint(connect(t, newOptions(t), Entry{Server: s, Local: p}).names()), want)
	}
	contains(t, fmt.Sprint(connect(t, newOptions(t), Entry{Local: &peer{}}).names()), "[p__work]")
}

func TestResultsAndResources(t *testing.T) {
	p := &peer{script: map[string]string{
		"server/discover": newEra,
		"tools/call":      `"result":{"content":[{"type":"hologram"}],"structuredContent":{"id":9007199254740993}}`,
		"resources/list":  `"result":{"resources":[{"uri":"note://1","name":"first"}]}`,
		"resources/read":  `"result":{"contents":[{"uri":"note://1","text":"buy rope"}]}`,
	}}
	r := connect(t, newOptions(t), Entry{Local: p})
	contains(t, r.call("p__work", `{"id":9007199254740995}`), `{"id":9007199254740993}`, "[left out")
	p.wants(t, 1, "9007199254740995")
	contains(t, r.call("p__list_resources", "{}"), "note://1 (first")
	contains(t, r.call("p__read_resource", "{}"), `"uri" is missing`)
	contains(t, r.call("p__read_resource", `{"uri":"note://1"}`), "buy rope")

	result, err := parseResult(json.RawMessage(`{"content":[{"type":"image","mimeType":"image/png","data":"aGk="},{"type":"audio","mimeType":"audio/wav","data":"aGk="},
		{"type":"text","text":"{\"a\": 1}"}],"structuredContent":{"a":1}}`))
	if err != nil || len(result.Content) != 3 || string(result.Content[0].Data) != "hi" || string(result.Content[1].Data) != "hi" {
		t.Errorf("got %+v, %v", result, err)
	}
}

// asking has a modern peer put one request to belay before it works.
func asking(request string) *peer {
	return &peer{script: map[string]string{"server/discover": newEra}, on: func(m received) string {
		if m.Method == "tools/call" && !strings.Contains(string(m.Params), `"requestState":"s"`) {
			return `"result":{"resultType":"input_required","requestState":"s","inputRequests":{"q":` + request + "}}"
		}
		return ""
	}}
}

func TestRounds(t *testing.T) {
	p, opts := asking(`{"method":"roots/list"}`), newOptions(t)
	opts.Dir = "/my work"
	connect(t, opts, Entry{Local: p}).works("worked")
	p.wants(t, 1, `"uri":"file:///my%20work"`)

	p = &peer{script: map[string]string{"server/discover": newEra, "tools/call": `"result":{"resultType":"input_required"}`}}
	connect(t, opts, Entry{Local: p}).works("after 10 rounds")
}

func TestSamplingLimits(t *testing.T) {
	const round = `,{"role":"assistant","content":{"type":"tool_use","id":"1","name":"t"}},{"role":"user","content":[{"type":"tool_result","toolUseId":"1"}]}`
	after := func(rounds int) *peer {
		return asking(`{"method":"sampling/createMessage","params":{"maxTokens":99999,"tools":[{"name":"t"}],"messages":[{"role":"user","content":{"type":"text","text":"hi"}}` +
			strings.Repeat(round, rounds) + "]}}")
	}
	synctest.Test(t, func(t *testing.T) {
		opts := newOptions(t)
		opts.Sample = func(_ context.Context, s Sample) (Sampled, error) {
			if s.MaxTokens != 4096 || s.Timeout != 30*time.Second || len(s.Messages) != 9 {
				t.Errorf("got %+v", s)
			}
			return Sampled{Calls: []fold.Call{{ID: "2", Name: "t", Input: "{}"}}}, nil
		}
		p := after(4)
		r := connect(t, opts, Entry{Local: p})
		for range 10 {
			r.works("worked")
		}
		p.wants(t, 10, `"stopReason":"toolUse"`)
		elapse(59 * time.Second)
		r.works("limit of 10 sampling requests")
		elapse(time.Second)
		r.works("worked")

		connect(t, opts, Entry{Local: after(5)}).works("limit of 5 rounds")
		p = after(0)
		connect(t, opts, Entry{Server: config.Server{Sampling: config.Sampling{Enabled: new(false)}}, Local: p}).works("switched off")
		p.wants(t, 0, `"sampling"`)
	})
}
