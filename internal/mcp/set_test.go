package mcp

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"
)

func TestARetiredServerEndsItsCallAndIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &peer{on: func(m received) string {
			if m.Method == "tools/call" {
				<-time.After(time.Minute)
			}
			return ""
		}}
		r := connect(t, newOptions(t), Entry{Local: p})
		retired := weak.Make(r.entries()[0])
		time.AfterFunc(time.Second, func() { r.Use(nil) })
		r.works("worked")
		elapse(time.Hour)
		p.wants(t, 1, "started")
		runtime.GC()
		if retired.Value() != nil {
			t.Error("the set still holds the server")
		}
	})
}
