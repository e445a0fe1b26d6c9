//go:build realmodel

package realmodel

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

var cache = flag.String("cache", "", "the `folder` that holds llama.cpp and the model")

const contextSize = 1024

// oneSentence is a grammar, in JSON, for a model that would never stop by itself.
const oneSentence = `"root ::= [A-Z] [a-z ]{20,60} \".\""`

// A server is llama.cpp's, behind a proxy that keeps replies short and can force
// a call, which so small a model would not think of.
type server struct {
	url       string
	next      atomic.Pointer[string]
	overflows atomic.Int32
}

// steer sets these members, in JSON, on the next request.
func (s *server) steer(members string) { s.next.Store(&members) }

func serve(t *testing.T) *server {
	s, target := &server{}, start(t)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(target); r.In.Method == http.MethodPost {
				if err := s.rewrite(r.Out); err != nil {
					t.Error(err)
				}
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode != http.StatusBadRequest {
				return nil
			}
			body, err := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("exceed_context_size_error")) {
				s.overflows.Add(1)
			}
			return err
		},
	})
	t.Cleanup(proxy.Close)
	s.url = proxy.URL
	return s
}

func (s *server) rewrite(r *http.Request) error {
	var body map[string]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	body["max_tokens"], body["tool_choice"] = json.RawMessage("16"), json.RawMessage(`"none"`)
	if body["tools"] == nil { // a summary, which belay uses only if the model ends it
		body["grammar"], body["max_tokens"] = json.RawMessage(oneSentence), json.RawMessage("100")
	}
	if members := s.next.Swap(nil); members != nil {
		if err := json.Unmarshal([]byte(*members), &body); err != nil {
			return err
		}
	}
	data, err := json.Marshal(body)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
	return err
}

// start runs llama.cpp's server until the test ends.
func start(t *testing.T) *url.URL {
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	address := &url.URL{Scheme: "http", Host: free.Addr().String()}
	must(t, free.Close())
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), filepath.Join(*cache, "env/bin/llama-server"),
		"--model", filepath.Join(*cache, "model.gguf"), "--alias", "smol", "--host", address.Hostname(), "--port", address.Port(),
		"--ctx-size", strconv.Itoa(contextSize), "--parallel", "1", "--threads", "1", "--temp", "0",
		"--jinja", "--chat-template-file", "chatml.jinja")
	cmd.Stderr = &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // it was killed
			t.Logf("llama-server:\n%s", log.Bytes()[max(log.Len()-3000, 0):])
		}
	})
	must(t, testkit.Until("llama-server to load the model", func() bool { return healthy(t.Context(), address) }))
	return address
}

func healthy(ctx context.Context, address *url.URL) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address.JoinPath("health").String(), nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
