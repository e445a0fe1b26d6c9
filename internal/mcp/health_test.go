package mcp

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/session"
)

// elapse moves the bubble's clock.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestReconnects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{script: map[string]string{"tools/call": death}}
		p.down.Store(true)
		r := connect(t, newOptions(t), Entry{Local: p})
		elapse(time.Hour)
		p.wants(t, 3, "started")
		contains(t, r.Status()[0].Error, "it is down")

		p.down.Store(false)
		r.Probe(t.Context())
		p.down.Store(true)
		began := time.Now()
		if r.works("outcome is unknown: it crashed"); time.Since(began) > 0 {
			t.Errorf("the call failed only after %v", time.Since(began))
		}
		for i, seconds := range []time.Duration{1, 4, 16, 60, 60} {
			elapse(seconds*time.Second - 1)
			p.wants(t, 4+i, "started")
			elapse(1)
			p.wants(t, 5+i, "started")
		}
		elapse(time.Hour)
		p.wants(t, 9, "started")
		p.wants(t, 1, "tools/call")

		p.down.Store(false)
		p.script = nil
		r.works("worked")
	})
}

func TestKeepalive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deaf atomic.Bool
		p := &peer{on: func(m received) string {
			if m.Method == "ping" && deaf.Load() {
				return silence
			}
			return ""
		}}
		r := connect(t, newOptions(t), Entry{Local: p})
		elapse(100 * time.Second)
		r.works("worked")
		elapse(179 * time.Second)
		p.wants(t, 0, "ping")
		elapse(time.Second)
		p.wants(t, 1, "ping")
		deaf.Store(true)
		elapse((180 + 30 + 1) * time.Second)
		p.wants(t, 2, "started")
	})
}

func TestBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reply atomic.Value
		p := &peer{on: func(m received) string {
			if m.Method == "tools/call" {
				return reply.Load().(string)
			}
			return ""
		}}
		r := connect(t, newOptions(t), Entry{Local: p})
		reply.Store(`"error":{"code":-32602,"message":"bad input"}`)
		for range 5 {
			r.works("bad input") // a refusal is no failure of the transport
		}
		reply.Store(death)
		for range 3 {
			r.works("outcome is unknown")
		}
		elapse(59 * time.Second)
		r.works("Do not retry")
		elapse(2 * time.Second)
		r.works("outcome is unknown")
		r.works("Do not retry")
		p.wants(t, 5+3+1, "tools/call")
		reply.Store(worked)
		elapse(61 * time.Second)
		r.works("worked")
		r.works("worked")
	})
}

func TestProgressRenewsTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{on: func(m received) string {
			if m.Method != "tools/call" {
				return ""
			}
			var params struct {
				Meta struct{ ProgressToken string } `json:"_meta"`
			}
			_ = json.Unmarshal(m.Params, &params)
			for i := range 3 {
				<-time.After(100 * time.Second)
				m.send(fmt.Sprintf(`"method":"notifications/progress","params":{"progressToken":%q,"progress":%d}`, params.Meta.ProgressToken, i))
			}
			return silence
		}}
		r := connect(t, newOptions(t), Entry{Server: config.Server{Timeout: 2 * time.Minute}, Local: p})
		began := time.Now()
		if r.works("no progress for 2m0s"); time.Since(began) != 420*time.Second {
			t.Errorf("it timed out after %v", time.Since(began))
		}
		synctest.Wait()
		p.wants(t, 1, "notifications/cancelled")
		p.wants(t, 1, "tools/call")
	})
}

func TestTheUserMayTakeLongToAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var call json.RawMessage
		p := &peer{on: func(m received) string {
			switch {
			case m.Method == "tools/call":
				call = m.ID
				m.send(`"id":1,"method":"elicitation/create","params":{"message":"Which?","requestedSchema":{"type":"object","properties":{"n":{"type":"integer","default":7}}}}`)
				return silence
			case m.Result != nil:
				m.send(fmt.Sprintf(`"id":%s,%s`, call, worked))
			}
			return ""
		}}
		r := connect(t, newOptions(t), Entry{Local: p})
		r.ask = func(session.Question) session.Answer {
			<-time.After(time.Hour)
			return session.Answer{Verdict: session.Accepted, Content: json.RawMessage("{}")}
		}
		r.works("worked")
		p.wants(t, 1, `{"action":"accept","content":{"n":7}}`)
	})
}

func TestConnectTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := connect(t, newOptions(t), Entry{Local: &peer{script: map[string]string{"server/discover": silence, "initialize": silence}}})
		contains(t, r.Status()[0].Error, "not ready within 1m0s")

		deaf := &peer{script: map[string]string{"server/discover": silence}}
		connect(t, newOptions(t), Entry{Server: config.Server{ConnectTimeout: 2 * time.Second}, Local: deaf}).works("worked")
	})
}
