//go:build unix

package jobs_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	settings "github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/oauth"
	"github.com/belay/belay/mcp"
)

func TestOwnClientThroughAlternatingServers(t *testing.T) {
	t.Parallel()
	for _, version := range []string{core, modern} {
		s := newSite(t, tokens)
		servers := []http.Handler{s.open().Handler(), s.open().Handler()}
		var turn atomic.Int64
		balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if version == core && r.Header.Get("Mcp-Method") == "server/discover" {
				http.Error(w, "unknown method", http.StatusBadRequest)
				return
			}
			servers[turn.Add(1)%2].ServeHTTP(w, r)
		}))
		t.Cleanup(balancer.Close)
		c, err := mcp.Connect(t.Context(), mcp.Server{URL: balancer.URL, Headers: map[string]string{"Authorization": "Bearer " + annToken}})
		must(t, err)
		defer c.Close(t.Context())

		result, err := c.Call(t.Context(), "script", json.RawMessage(`{"text":"echo first; echo last; exit 3"}`), mcp.CallOptions{})
		must(t, err)
		text := fmt.Sprint(result.Content)
		if !result.IsError || !strings.Contains(text, "first") || strings.Contains(text, "the task failed") != (version == core) {
			t.Errorf("%s: got %+v", version, result)
		}
		tasks, err := c.Tasks(t.Context())
		if err != nil || len(tasks) != 1 {
			t.Errorf("%s: listed %v, %v", version, tasks, err)
		}
	}
}

func TestClientWithoutATokenIsToldToSetOne(t *testing.T) {
	t.Parallel()
	url := newSite(t, tokens).listen()
	if _, err := mcp.Connect(t.Context(), mcp.Server{URL: url}); !strings.Contains(fmt.Sprint(err), "Authorization: Bearer TOKEN") {
		t.Errorf("the Go client says: %v", err)
	}
	dirs, err := settings.HomeDirs(t.TempDir())
	must(t, err)
	login := oauth.Client{Server: settings.Server{URL: url}, Secrets: dirs.Secrets(), Base: http.DefaultTransport}
	_, err = (&http.Client{Transport: login.Transport("team")}).Get(url)
	if why := fmt.Sprint(err); !strings.Contains(why, "it needs a token") || strings.Contains(why, "mcp login") {
		t.Errorf("belay says: %v", err)
	}
}
