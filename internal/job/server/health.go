package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const (
	// storeTimeout bounds the query to the store for /healthz and /metrics.
	storeTimeout = 2 * time.Second
	// healthLife is how long an answer is cached, so that requests without a token cannot load the
	// database.
	healthLife = time.Second
)

// health answers /healthz. It reveals only whether the store answers.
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
		// Other clients get this answer too, so it must not depend on this client's context.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		_, err := h.backend.Depth(ctx)
		h.checked, h.up = time.Now(), err == nil
	}
	return h.up
}
