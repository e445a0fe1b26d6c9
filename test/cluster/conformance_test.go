//go:build cluster && unix

package cluster

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay/belay/internal/testkit/conformance"
)

// alternate returns the address of a proxy that sends each request to the next machine.
func alternate(t *testing.T, machines ...*machine) string {
	var turn atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL, _ = url.Parse(*machines[int(turn.Add(1))%len(machines)].url.Load()) // the server has printed it
		r.Out.Host = ""
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL + "/mcp"
}

func TestConformanceThroughAlternatingServers(t *testing.T) {
	t.Parallel()
	s := newService(t)
	one, other := s.machine("one", "workers: 16").withFunctions().up(), s.machine("other", "workers: 16").withFunctions().up()
	for _, scenario := range conformance.Scenarios {
		t.Run(scenario, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			suite := exec.CommandContext(ctx, "node", "../interop/node_modules/@modelcontextprotocol/conformance/dist/index.js",
				"server", "--url", alternate(t, one, other), "--scenario", scenario)
			if out, err := suite.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
	}
}
