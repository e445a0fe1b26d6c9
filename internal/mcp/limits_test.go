package mcp

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/mcp/task"
	"github.com/belay/belay/session"
)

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
	go ask(strings.Repeat("x", maxQuestion))
	contains(t, fmt.Sprint(<-errs), "limit of 1 MiB")
	for range maxAsking {
		go ask("go on?")
		<-asked
	}
	go ask("one more?")
	contains(t, fmt.Sprint(<-errs), "at most 32")
	close(answered)
	for range maxAsking {
		if err := <-errs; err != nil {
			t.Error(err)
		}
	}
}
