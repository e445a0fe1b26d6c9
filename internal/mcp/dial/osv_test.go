package dial

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestPackages(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @scope/server@1.2.3 --port 1":       "[{npm @scope/server 1.2.3}]",
		"/usr/bin/npx --registry r server@latest":   "[{npm server }]",
		"cmd /c npx.cmd --package=a -p b run":       "[{npm a } {npm b }]",
		"uvx --python 3.12 --with x tool[all]==2.0": "[{PyPI x } {PyPI tool 2.0}]",
		"uvx --from real>=1 alias":                  "[{PyPI real }]",
		"npx ./local":                               "[]",
		"node server.js":                            "[]",
	} {
		if got := fmt.Sprint(packagesOf(strings.Fields(command))); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestAnswersAreKeptThroughAnOutage(t *testing.T) {
	var asked atomic.Int64
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"vulns":[{"id":"GHSA-1"},{"id":"MAL-1"},{"id":"MAL-2","withdrawn":"2025-01-01"}]}`)
	}))
	defer standIn.Close()
	c := osvChecker{URL: standIn.URL, Cache: t.TempDir()}
	check := func(requests int64) {
		t.Helper()
		if ids, err := c.Advisories(t.Context(), registryPackage{"npm", "p", ""}); fmt.Sprint(ids) != "[MAL-1]" || err != nil || asked.Load() != requests {
			t.Fatalf("got %v, %v after %d requests", ids, err, asked.Load())
		}
	}
	check(1)
	check(1)
	files, _ := filepath.Glob(filepath.Join(c.Cache, "*"))
	if err := os.Chtimes(files[0], time.Time{}, time.Now().Add(-25*time.Hour)); err != nil {
		t.Fatal(err)
	}
	check(2)
}
