package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/tool"
)

const aTask = `"result":{"task":{"taskId":"t1","status":"working"}}`

// interrupt calls the peer's tool as a task, and ends the call after a second.
func interrupt(t *testing.T, p *peer, cause error, meanwhile func()) error {
	opts := newOptions(t)
	opts.Timing = func() config.Tasks { return config.Tasks{PollInterval: time.Hour, MaxPollInterval: time.Hour} }
	r := connect(t, opts, Entry{Server: config.Server{TasksMode: config.TasksAlways}, Local: p})
	action, err := r.Tools()[0].Prepare(t.Context(), json.RawMessage("{}"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, end := context.WithCancelCause(t.Context())
	time.AfterFunc(time.Second, func() { meanwhile(); end(cause) })
	_, err = action.Run(ctx, toolCall{id: "call", rig: r})
	return err
}

func TestATaskThatComesAfterTheWithdrawalIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{on: func(m received) string {
			if m.Method != "tools/call" {
				return ""
			}
			time.AfterFunc(askedTaskWait+time.Second, func() { m.send(fmt.Sprintf(`"id":%s,%s`, m.ID, aTask)) })
			return silence
		}}
		_ = interrupt(t, p, context.Canceled, func() {})
		<-time.After(2 * time.Second)
		p.wants(t, 1, "notifications/cancelled")
		p.wants(t, 1, `tasks/cancel {"taskId":"t1"}`)
	})
}

func TestADetachedCallIsNotWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{script: map[string]string{"tools/call": silence}}
		_ = interrupt(t, p, tool.ErrDetached, func() {})
		synctest.Wait()
		p.wants(t, 1, "tools/call")
		p.wants(t, 0, "notifications/cancelled")
	})
}

func TestACancellationOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{script: map[string]string{"tools/call": aTask}}
		p.on = func(m received) string {
			switch {
			case p.down.Load():
				return death
			case m.Method == "tasks/cancel":
				p.note("cancelled at last")
				return `"result":{}`
			}
			return ""
		}
		err := interrupt(t, p, context.Canceled, func() { p.down.Store(true) })
		contains(t, fmt.Sprint(err), "may still run there", "tries on")
		<-time.After(20 * time.Minute)
		p.down.Store(false)
		<-time.After(5 * time.Minute)
		p.wants(t, 1, "cancelled at last")
	})
}
