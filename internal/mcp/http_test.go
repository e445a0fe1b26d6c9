package mcp

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/config"
)

func serve(t *testing.T, handler http.Handler) Entry {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return Entry{Server: config.Server{URL: web.URL}}
}

func TestSSEIsFoundAndOutlived(t *testing.T) {
	for _, refusal := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed} {
		p := &peer{on: func(m received) string {
			if m.Method == "tools/call" && string(m.Params[len(m.Params)-3:]) == "1}}" {
				return death
			}
			return ""
		}}
		r := connect(t, newOptions(t), serve(t, p.overSSE(refusal)))
		r.works("worked")
		contains(t, r.Status()[0].Transport, "sse")
		contains(t, r.call("p__work", `{"die":1}`), "outcome is unknown")
		r.works("worked")
		p.wants(t, 3, "tools/call")
	}
}

func TestAForgottenSSESessionIsRenewed(t *testing.T) {
	for status, text := range map[int]string{http.StatusNotFound: "", http.StatusBadRequest: "No transport found for sessionId"} {
		var current atomic.Pointer[http.Handler]
		p := &peer{}
		entry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				current.Store(new(p.overSSE(status)))
			}
			if h := current.Load(); h != nil {
				(*h).ServeHTTP(w, r)
			} else {
				http.Error(w, text, status)
			}
		}))
		entry.SSE = true
		r := connect(t, newOptions(t), entry)
		current.Store(nil)
		r.works("worked")
		p.wants(t, 2, "initialize {")
		p.wants(t, 1, "tools/call")
	}
}

func TestEveryOldVersionAndItsEraRemembered(t *testing.T) {
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		p := &peer{script: map[string]string{"initialize": fmt.Sprintf(`"result":{"protocolVersion":%q,"capabilities":{"tools":{}}}`, version)}}
		opts, entry := newOptions(t), serve(t, p)
		for range 2 {
			r := connect(t, opts, entry)
			r.works("worked")
			contains(t, r.Status()[0].Version, version)
		}
		p.wants(t, 1, "server/discover")
	}
}

func TestOnlyACallThatCannotHaveRunIsRepeated(t *testing.T) {
	p := &peer{}
	r := connect(t, newOptions(t), serve(t, p))
	p.mu.Lock()
	p.session = "another"
	p.mu.Unlock()
	r.works("worked")
	p.wants(t, 2, "initialize {")
	p.wants(t, 1, "tools/call")

	p = &peer{script: map[string]string{"tools/call": death}}
	connect(t, newOptions(t), serve(t, p)).works("outcome is unknown")
	p.wants(t, 1, "tools/call")
}

// The server takes the call, ends its stream, and has forgotten the session
// when the client comes back for the rest.
func TestACallWhoseSessionEndsMidReplyIsNotRepeated(t *testing.T) {
	p := &peer{}
	var calls atomic.Int64
	entry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case r.Header.Get("Last-Event-ID") != "":
			w.WriteHeader(http.StatusNotFound)
		case bytes.Contains(body, []byte("tools/call")):
			calls.Add(1)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, "id: 1\nretry: 1\ndata: \n\n")
		default:
			p.ServeHTTP(w, r)
		}
	}))
	contains(t, connect(t, newOptions(t), entry).call("p__work", "{}"), "outcome is unknown", "session terminated")
	if calls.Load() != 1 {
		t.Errorf("the call was sent %d times", calls.Load())
	}
}

func TestCertificates(t *testing.T) {
	web := httptest.NewUnstartedServer(&peer{})
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	t.Cleanup(web.Close)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	with := func(s config.Server) *rig {
		s.URL = web.URL
		return connect(t, newOptions(t), Entry{Server: s})
	}
	with(config.Server{CABundle: bundle}).works("worked")
	with(config.Server{Insecure: true}).works("worked")
	with(config.Server{}).works("certificate")
	with(config.Server{CABundle: bundle + ".gone"}).works("read caBundle")
}

func TestRedirectsStayInTheOrigin(t *testing.T) {
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request reached another origin") }))
	mux := http.NewServeMux()
	mux.Handle("/away", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	mux.Handle("/moved", http.RedirectHandler("/here", http.StatusTemporaryRedirect))
	mux.Handle("/here", &peer{})
	url := serve(t, mux).URL
	for path, want := range map[string]string{"/away": "redirected to another origin", "/moved": "worked"} {
		connect(t, newOptions(t), Entry{Server: config.Server{URL: url + path, Headers: map[string]string{"X-Key": "k"}}}).works(want)
	}
}

// A modern server refuses the legacy handshake before it looks for a token.
func TestARefusedProbeAsksForALogin(t *testing.T) {
	entry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "server/discover" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	connect(t, newOptions(t), entry).works("belay mcp login p")
	entry.OAuth.Disabled = true
	connect(t, newOptions(t), entry).works("check the headers")
}
