package login

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/belay/belay/internal/lifetime"
)

// A slowDocument answers each request, after a time, with a JSON value of a size.
type slowDocument struct {
	takes time.Duration
	size  int
}

func (d slowDocument) RoundTrip(r *http.Request) (*http.Response, error) {
	if !lifetime.Sleep(r.Context(), d.takes) {
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(strings.Repeat(" ", d.size-2) + "{}"))}, nil
}

// Limit: Log-in | a request to the service; the plan's list of models | 30 s; 16 MiB
func TestLimitsOfARequest(t *testing.T) {
	usual := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = usual })
	for d, fits := range map[slowDocument]bool{{30*time.Second - 1, 16 << 20}: true, {30*time.Second + 1, 2}: false, {0, 16<<20 + 1}: false} {
		http.DefaultTransport = d
		synctest.Test(t, func(t *testing.T) {
			if err := send(t.Context(), http.MethodGet, "http://127.0.0.1:1", http.Header{}, "", &struct{}{}); (err == nil) != fits {
				t.Errorf("%+v: %v", d, err)
			}
		})
	}
}
