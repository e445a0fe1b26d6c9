package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/belay/belay/internal/testkit"
)

func TestServersSchemasAreAdaptedToEachProvider(t *testing.T) {
	t.Parallel()
	const tools = `{"tools": [{"name": "odd", "inputSchema": {"type": "object", "required": ["far", "dangling"], "$defs": {"T": {"type": "string", "description": "inlined"}},
		"properties": {"far": {"$ref": "#/$defs/T"}, "either": {"type": ["null", "integer"]}, "maybe": {"anyOf": [{"type": "null"}, {"type": "boolean"}]}, "bare": {"type": "object"}}}}]}`
	plain := []string{`"bare":{"properties":{},"type":"object"}`, `"either":{"type":["null","integer"]}`}
	for provider, wants := range map[string][]string{
		"openai-compat": plain, "openai": plain, "anthropic": plain,
		"google": {`"either":{"type":"INTEGER"}`, `"maybe":{"type":"BOOLEAN"}`},
	} {
		bodies := make(chan []byte, 8)
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "jobs__odd") {
				bodies <- body
			}
			w.WriteHeader(http.StatusBadRequest)
		}))
		t.Cleanup(web.Close)
		r := newRig(t, testkit.ServerOptions{Dialect: testkit.NoTasks}, "")
		r.server.Script("tools/list", json.RawMessage(tools))
		r.must(r.world.WriteSettings(fmt.Sprintf("model: p/m\nproviders: {p: {type: %s, baseUrl: %q, apiKey: key-of-the-test}}", provider, web.URL)))
		r.launch()
		session, err := r.editor.New(r.session.Dir, r.server)
		r.must(err)
		if _, err := r.editor.Prompt(session, "hello").Wait(); len(bodies) == 0 {
			t.Fatalf("%s was not offered the tool: %v", provider, err)
		}
		body := string(<-bodies)
		for _, want := range append(wants, `"description":"inlined"`, `"required":["far"]`) {
			if !strings.Contains(body, want) || strings.Contains(body, "$ref") {
				t.Errorf("%s: want %s, and no $ref, in %s", provider, want, body)
			}
		}
	}
}
