package mcp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/mcp/oauth"
	"github.com/belay/belay/internal/model"
)

// A handled carries requests straight to a handler, whatever their address.
type handled http.HandlerFunc

func (h handled) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

// A kept state folder has a key, a login and a trusted file. If
// a later belay names or reads one differently, its users lose it without a word.
func TestKeptSmallFilesAreRead(t *testing.T) {
	kept, _ := filepath.Glob("../../testdata/stores/*/state")
	if len(kept) == 0 {
		t.Fatal("there is no kept state")
	}
	for _, dir := range kept {
		opts := newOptions(t)
		if err := os.CopyFS(opts.Dirs.State, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
		if key, err := opts.Dirs.Secrets().Get(model.KeyName("openai")); key != "kept-api-key" {
			t.Errorf("%s: got the key %q, %v", dir, key, err)
		}
		if !opts.Dirs.Trusts(config.ProjectFile{Path: "/project/.mcp.json", Data: []byte("{}\n")}) {
			t.Errorf("%s: the trust is lost", dir)
		}
		entry := config.Server{URL: "https://server.invalid/mcp"}
		contains(t, refreshAndCall(t, oauth.Client{Server: entry, Secrets: opts.Dirs.Secrets()}),
			"https://login.invalid/token", "client_id=kept-client", "client_secret=kept-secret", "refresh_token=kept-refresh",
			"resource=https%3A%2F%2Fserver.invalid%2Fmcp", "Bearer fresh-access")
	}
}

// refreshAndCall returns all that one request to the server makes the client send.
func refreshAndCall(t *testing.T, client oauth.Client) string {
	var sent strings.Builder
	client.Base = handled(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(&sent, r.URL, r.Header.Get("Authorization"), string(body))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token":"fresh-access"}`)
	})
	reply, err := client.Transport("p").RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodPost, client.Server.URL, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	return sent.String()
}
