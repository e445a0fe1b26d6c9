package mcp

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
)

// Limit: MCP server | a list of tools, prompts or resources | 10,000 items or pages, 64 MiB
func TestAListOfEndlessPagesIsRefused(t *testing.T) {
	var pages atomic.Int64
	r := connect(t, newOptions(t), serve(t, &peer{on: func(m received) string {
		if m.Method != "tools/list" {
			return ""
		}
		return fmt.Sprintf(`"result":{"tools":[%s{}],"nextCursor":"%d"}`, strings.Repeat("{},", 999), pages.Add(1))
	}}))
	contains(t, r.Status()[0].Error, "more than the limit of 10000 items")
}

// Limit: MCP server | questions and other requests in one call | 32 at once, 10 rounds
// Limit: MCP server | a question | 1 MiB
func TestAFloodOfQuestionsIsRefused(t *testing.T) {
	asked, answered := make(chan struct{}), make(chan struct{})
	c := &call{ctx: t.Context(), toolCall: toolCall{rig: &rig{ask: func(session.Question) session.Answer {
		asked <- struct{}{}
		<-answered
		return session.Answer{Verdict: session.Declined}
	}}}}
	errs := make(chan error)
	ask := func(message string) {
		_, err := c.Answer(t.Context(), "", task.Request{Method: "elicitation/create", Params: fmt.Appendf(nil, `{"message":%q}`, message)})
		errs <- err
	}
	go ask(strings.Repeat("x", 1<<20))
	contains(t, fmt.Sprint(<-errs), "limit of 1 MiB")
	for range 32 {
		go ask("go on?")
		<-asked
	}
	go ask("one more?")
	contains(t, fmt.Sprint(<-errs), "at most 32")
	close(answered)
	for range 32 {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
}

// Limit: MCP server | a list of tools, prompts or resources | 10,000 items or pages, 64 MiB
func TestLimitsOfAList(t *testing.T) {
	for name, c := range map[string]struct {
		pages       int64
		page, fails string
	}{
		"10,000 items":  {1, `"tools":[` + strings.Repeat("{},", 9999) + "{}]", ""},
		"10,001 items":  {1, `"tools":[` + strings.Repeat("{},", 10_000) + "{}]", "limit of 10000 items"},
		"endless pages": {20_000, `"tools":[]`, "limit of 10000 items"},
	} {
		var pages atomic.Int64
		r := connect(t, newOptions(t), Entry{Local: &peer{on: func(m received) string {
			if m.Method != "tools/list" {
				return ""
			}
			if n := pages.Add(1); n < c.pages {
				return fmt.Sprintf(`"result":{%s,"nextCursor":"%d"}`, c.page, n)
			}
			return `"result":{` + c.page + "}"
		}}})
		if got := r.Status()[0].Error; (got == "") != (c.fails == "") || !strings.Contains(got, c.fails) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

// Limit: MCP server | questions and other requests in one call | 32 at once, 10 rounds
func TestLimitOfRounds(t *testing.T) {
	var rounds atomic.Int64
	r := connect(t, newOptions(t), Entry{Local: &peer{script: map[string]string{"server/discover": newEra}, on: func(m received) string {
		if m.Method != "tools/call" {
			return ""
		}
		rounds.Add(1)
		return `"result":{"resultType":"input_required","requestState":"s"}`
	}}})
	r.works("still asks for input")
	if rounds.Load() != 10 {
		t.Errorf("it gave up after %d rounds", rounds.Load())
	}
}

// Limit: MCP server | a prompt or their list, for the model | 32 KiB, 8 attachments
func TestLimitsOfAPrompt(t *testing.T) {
	const image = `,{"role":"user","content":{"type":"image","mimeType":"image/png","data":"AAAA"}}`
	r := connect(t, newOptions(t), Entry{Local: &peer{script: map[string]string{
		"initialize":   `"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"p","version":"1"},"capabilities":{"prompts":{}}}`,
		"prompts/list": `"result":{"prompts":[{"name":"long"}]}`,
		"prompts/get":  `"result":{"messages":[{"role":"user","content":{"type":"text","text":"` + strings.Repeat("#", 32<<10+1) + `"}}` + strings.Repeat(image, 9) + "]}",
	}}})
	got, err := r.servers()[0].runGetPrompt(t.Context(), toolCall{rig: r}, promptInput{Name: "long"})
	if err != nil {
		t.Fatal(err)
	}
	if size, attachments := strings.Count(got.Content[0].Text, "#"), len(got.Content)-1; size != 32<<10 || attachments != 8 {
		t.Errorf("got %d bytes and %d attachments", size, attachments)
	}
}
