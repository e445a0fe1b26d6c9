package dial

import (
	"errors"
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

func TestOnlyAPublicRegistrysPackageIsLookedUp(t *testing.T) {
	const own = "https://packages.example/x"
	for _, c := range []struct {
		command, variable, file, text string
		public                        bool
	}{
		{command: "npx -y a --registry " + own, public: true},
		{command: "npx --registry=https://registry.npmjs.org/ a", file: "home/.npmrc", text: "registry=" + own, public: true},
		{command: "npx --registry " + own + " a"},
		{command: "npx --@s:registry " + own + " @s/a"},
		{command: "npx a", variable: "npm_config_registry=" + own},
		{command: "npx a", file: "project/.npmrc", text: "registry = " + own},
		{command: "npx a", file: "node/etc/npmrc", text: "registry=${REGISTRY}"},
		{command: "npx --userconfig rc a", file: "project/sub/rc", text: "registry=" + own},
		{command: "npx @s/a", file: "home/.npmrc", text: "@s:registry=" + own},
		{command: "npx @t/a", file: "home/.npmrc", text: "@s:registry=" + own + "\n;registry=" + own, public: true},
		{command: "uvx --index main=https://pypi.org/simple a", public: true},
		{command: "uvx --extra-index-url " + own + " a"},
		{command: "uvx -f wheels a"},
		{command: "uvx a", variable: "UV_INDEX=mine=" + own},
		{command: "uvx a", file: "home/.config/uv/uv.toml", text: "[[index]]\nurl = '" + own + "'"},
		{command: "uvx a", file: "home/.config/uv/uv.toml", text: "extra-index-url = [\n  \"" + own + "\",\n]"},
	} {
		top, command := t.TempDir(), strings.Fields(c.command)
		if path := filepath.Join(top, c.file); c.file != "" {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(c.text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		in := newInstallation(command, filepath.Join(top, "node/bin/npx"), filepath.Join(top, "project/sub"), []string{"HOME=" + filepath.Join(top, "home"), c.variable})
		if packages := packagesOf(command); len(packages) != 1 || in.isPublic(packages[0]) != c.public {
			t.Errorf("%+v: wrong for %v", c, packages)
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
