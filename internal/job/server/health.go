package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	// storeTimeout bounds the question to the store for /healthz and /metrics.
	storeTimeout = 2 * time.Second
	// healthLife keeps requests that need no token from loading the database.
	healthLife = time.Second
)

// health answers /healthz. It tells no more than whether the store answers.
type health struct {
	backend Backend

	mu      sync.Mutex
	checked time.Time
	up      bool
}

func (h *health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if !h.check(r.Context()) {
		http.Error(w, "the job store does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (h *health) check(ctx context.Context) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.checked) >= healthLife {
		// Others get this answer too, so it must not depend on this client's patience.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		_, err := h.backend.Depth(ctx)
		h.checked, h.up = time.Now(), err == nil
	}
	return h.up
}
