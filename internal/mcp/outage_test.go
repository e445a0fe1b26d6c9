package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
)

func TestAnOutageIsNoWordOnATask(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		p := &peer{script: map[string]string{"tools/call": aTask, "tasks/get": `"result":{"taskId":"t1","status":"completed"}`, "tasks/result": worked}}
		var refused sync.Map
		entry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			var m received
			_ = json.Unmarshal(body, &m)
			if _, before := refused.LoadOrStore(m.Method, true); before || m.Method != "tasks/get" && m.Method != "tasks/result" {
				r.Body = io.NopCloser(bytes.NewReader(body))
				p.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"backend unavailable"}}`, m.ID)
		}))
		opts := newOptions(t)
		opts.Timing = func() config.Tasks {
			return config.Tasks{PollInterval: time.Millisecond, MaxPollInterval: time.Millisecond}
		}
		connect(t, opts, entry).works("worked")
	}
}
