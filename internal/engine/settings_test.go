package engine

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/engine/frontend"
)

func TestOptionsOutweighATrustedProjectFile(t *testing.T) {
	dir := t.TempDir()
	file := config.ProjectFile{
		Path: filepath.Join(dir, ".belay", "config.yaml"),
		Data: []byte("{model: theirs/m, mode: edit, tasks: {yieldAfter: 1h, timeout: 2h, ttl: 3h}}"),
	}
	must(t, os.Mkdir(filepath.Dir(file.Path), 0o700))
	must(t, os.WriteFile(file.Path, file.Data, 0o600))
	a, err := Open(Options{Home: t.TempDir(), Model: "ours/m", Mode: "plan", Tasks: config.Tasks{YieldAfter: time.Second, Timeout: -1}})
	must(t, err)
	must(t, a.dirs.Trust(file))
	s, err := a.NewSession(t.Context(), OpenOptions{Dir: dir})
	must(t, err)
	defer func() { must(t, a.Close(t.Context())) }()

	values := map[string]string{}
	for _, o := range s.Options() {
		values[o.ID] = o.Value
	}
	if values[modelOption] != "ours/m" || values[modeOption] != "plan" {
		t.Errorf("the session's options are %v, want ours/m in plan mode", values)
	}
	if got := s.engine.scope.Settings().Tasks; got.YieldAfter != time.Second || got.Timeout != 0 || got.TTL != 3*time.Hour {
		t.Errorf("the task settings are %+v, want the options' yieldAfter and timeout, and the file's ttl", got)
	}
}

func TestTheFirstTurnWaitsForTheModelsOfAFileJustTrusted(t *testing.T) {
	r := newRig(t, t.TempDir(), nil, frontend.Frontend{})
	defer r.close()
	local := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			r.serve(w, req)
		} else {
			fmt.Fprint(w, `{"data":[{"id":"found"}]}`)
		}
	}))
	defer local.Close()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(r.home, "config.yaml"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, ".mcp.json"), fmt.Appendf(nil, `{"providers": {"theirs": {"baseUrl": %q, "apiKey": "key-of-the-test"}}}`, local.URL), 0o600))
	for _, key := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENROUTER_API_KEY", "AI_GATEWAY_API_KEY", "AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"} {
		t.Setenv(key, "") // no other provider may stand in
	}
	r.adopt(r.registry.NewSession(t.Context(), OpenOptions{Dir: dir, Frontend: frontend.Frontend{Permit: allow}}))
	must(t, r.send("hello").Wait().Err)
}
