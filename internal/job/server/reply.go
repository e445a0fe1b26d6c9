package server

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/internal/protocol/jsonrpc"
)

// heartbeat keeps proxies and clients from giving up on a quiet job.
const heartbeat = 15 * time.Second

// A reply is the response to one HTTP request: plain JSON, unless something
// has to be sent before the answer, which makes it a stream of events.
type reply struct {
	w      http.ResponseWriter
	modern bool

	mu        sync.Mutex
	streaming bool
}

func (r *reply) send(message any) {
	data, err := json.Marshal(message)
	if err != nil {
		slog.Error("a message cannot be encoded", "error", err)
		return
	}
	r.event("event: message\ndata: ", data)
}

// event ignores errors: a failed write ends the request's context.
func (r *reply) event(field string, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.streaming {
		r.streaming = true
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Accel-Buffering", "no")
	}
	_, _ = fmt.Fprintf(r.w, "%s%s\n\n", field, data)
	_ = http.NewResponseController(r.w).Flush()
}

func (r *reply) sendHeartbeat() { r.event(":", nil) }

// keepAlive sends heartbeats until stop is called.
func (r *reply) keepAlive(ctx context.Context) (stop func()) {
	beating := lifetime.NewGroup(ctx)
	beating.Go(func() {
		for lifetime.Sleep(beating.Context(), heartbeat) {
			r.sendHeartbeat()
		}
	})
	return beating.Stop
}

// deliver sends the answer. Nothing else may be sending by then.
func (r *reply) deliver(m jsonrpc.Message) {
	if r.streaming {
		r.send(m)
		return
	}
	status := http.StatusOK
	if m.Error != nil && r.modern {
		switch m.Error.Code {
		case mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
			status = http.StatusBadRequest
		case jsonrpc.MethodNotFound:
			status = http.StatusNotFound
		}
	}
	writeJSON(r.w, status, m)
}

func writeJSON(w http.ResponseWriter, status int, m jsonrpc.Message) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(m) // it fails only when the client has gone
}

func refuse(w http.ResponseWriter, status int, why string) {
	writeJSON(w, status, jsonrpc.Response(nil, nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, "%s", why)))
}
