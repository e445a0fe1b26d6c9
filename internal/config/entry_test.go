package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/redact"
)

func TestPastedEntries(t *testing.T) {
	t.Setenv("API_KEY", "k")
	const url = "http://127.0.0.1/mcp"
	local := Server{Command: []string{"srv", "/work"}, Env: map[string]string{"A": "k"}}
	remote := Server{URL: url, Headers: map[string]string{"X": "k"}}
	for name, c := range map[string]struct {
		text string
		want Server
	}{
		"Claude": {`{"mcpServers": {"s": {"type": "stdio", "command": "srv", "args": ["${DIR_UNSET:-/work}"], "env": {"A": "${API_KEY}"}}}}`, local},
		"Claude, remote": {`{"mcpServers": {"s": {"type": "sse", "url": "URL", "oauth": {"clientId": "c", "callbackPort": 8080}, "alwaysLoad": true}}}`,
			Server{URL: url, SSE: true, OAuth: OAuth{ClientID: "c", CallbackPort: 8080}}},
		"Cursor": {`{"mcpServers": {"s": {"command": "srv", "args": ["${workspaceFolder}"], "env": {"A": "${env:API_KEY}"}, "autoApprove": ["x"]}}}`, local},
		"Cursor, remote": {`{"mcpServers": {"s": {"url": "URL", "auth": {"CLIENT_ID": "c", "CLIENT_SECRET": "x", "scopes": ["r"]}}}}`,
			Server{URL: url, OAuth: OAuth{ClientID: "c", ClientSecret: "x", Scopes: Words{"r"}}}},
		"VS Code":     {"{\n\t// a comment\n\t" + `"inputs": [{"id": "api-key"}], "servers": {"s": {"type": "http", "url": "URL", "headers": {"X": "${input:api-key}"}, "gallery": true},},}`, remote},
		"Zed":         {`{"context_servers": {"s": {"source": "custom", "command": "srv", "args": ["/work"], "env": {"A": "k"}, "remote": false}}}`, local},
		"Zed, old":    {`{"context_servers": {"s": {"command": {"path": "srv", "args": ["/work"], "env": {"A": "k"}}, "settings": {}}}}`, local},
		"kit":         {`mcpServers: {s: {type: local, command: [srv, /work], environment: {A: "${env://API_KEY}"}}}`, local},
		"kit, remote": {`mcpServers: {s: {type: remote, url: "URL", headers: ["X: ${env://API_KEY}"]}}`, remote},
		"seconds":     {`mcpServers: {s: {url: "URL", timeout: 60}}`, Server{URL: url, Timeout: time.Minute}},
	} {
		s, err := load(t, strings.ReplaceAll(c.text, "URL", url))
		c.want.Name, c.want.TasksMode = "s", TasksAuto
		if got := s.MCPServers["s"].InFolder("/work"); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", name, got, err, c.want)
		}
	}
}

func TestAnEntryOfAnotherProgramSparesTheRest(t *testing.T) {
	for _, entry := range []string{"{type: builtin, name: fs, options: {a: b}}", "{settings: {}}", "{command: x, sandboxEnabled: true}", `{url: "http://127.0.0.1", headersHelper: x}`} {
		if s, err := load(t, "mcpServers: {s: "+entry+"}"); err != nil || s.MCPServers["s"].Err == nil {
			t.Errorf("%s: got %+v, %v", entry, s.MCPServers, err)
		}
	}
}

func TestEveryOptionIsRead(t *testing.T) {
	s, err := load(t, `mcpServers: {s: {url: "https://127.0.0.1", enabled: false, connectTimeout: 1s, keepalive: 2s, caBundle: ca.pem, sslVerify: false, parallel: true, noOAuth: true,
  sampling: {enabled: true, model: a/b, allowedModels: [a/c], maxTokens: 1, timeout: 3s, requestsPerMinute: 2, maxToolRounds: 0}}}`)
	want := Server{
		Name: "s", URL: "https://127.0.0.1", Disabled: true, ConnectTimeout: time.Second, Keepalive: 2 * time.Second, CABundle: "ca.pem", Insecure: true,
		Parallel: new(true), OAuth: OAuth{Disabled: true}, TasksMode: TasksAuto,
		Sampling: Sampling{new(true), "a/b", Words{"a/c"}, 1, 3 * time.Second, 2, new(0)},
	}
	if got := s.MCPServers["s"]; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBothListsOfToolsAreAnError(t *testing.T) {
	if _, err := load(t, `mcpServers: {s: {command: x, allowedTools: [a], excludedTools: [b]}}`); err == nil || !strings.Contains(err.Error(), "not both") {
		t.Errorf("got %v", err)
	}
}

func TestAddServerKeepsTheRest(t *testing.T) {
	command := []string{"srv", "a: b", "#c", "true"}
	for _, text := range []string{"# mine", "mcpServers: # mine\nmodel: a/b", "# mine\nmcpServers:\n  old: {command: x}\n", "{ // mine\n}", `{"mcpServers": {} /* mine */}`} {
		dirs := Dirs{Config: t.TempDir()}
		if err := os.WriteFile(dirs.File(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := AddServer(dirs, "a/b", NewServer{Command: command}); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		data, _ := os.ReadFile(dirs.File())
		if s, err := Load(dirs); err != nil || !reflect.DeepEqual(s.MCPServers["a/b"].Command, command) || !strings.Contains(string(data), "mine") {
			t.Errorf("%q became %q: %v", text, data, err)
		}
	}
}

func TestAVariableInAHeaderIsASecret(t *testing.T) {
	for i, text := range []string{
		`mcpServers: {s: {url: "http://127.0.0.1", headers: {X-Custom: "${PLAIN}", X-Mode: "${MODE_UNSET:-written-out}"}}}`,
		`mcpServers: {s: {url: "http://127.0.0.1", headers: ["X-Custom: id=${PLAIN}"]}}`,
		`providers: {p: {baseUrl: "http://127.0.0.1", apiKey: k, headers: {X-Custom: " ${PLAIN}"}}}`,
	} {
		value := "private-value-" + string(rune('a'+i))
		t.Setenv("PLAIN", value)
		t.Setenv("FOLDER", "some-folder")
		_, err := load(t, text+"\nmodel: p/${FOLDER}")
		if got := redact.String(value + " some-folder written-out"); err != nil || got != "[redacted] some-folder written-out" {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
