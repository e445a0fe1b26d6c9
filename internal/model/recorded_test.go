package model_test

import (
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

// TestRecordedStreams replays the real traffic that fantasy's module holds.
func TestRecordedStreams(t *testing.T) {
	for _, name := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		t.Setenv(name, os.DevNull)
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	byType := map[string][]recording{}
	for _, r := range recordings(t) {
		for _, providerType := range r.providerTypes() {
			byType[providerType] = append(byType[providerType], r)
		}
	}
	for _, providerType := range []string{
		config.Anthropic, config.Bedrock, config.OpenAI, config.Azure, config.Google, config.OpenRouter,
		config.Vercel, config.OpenAICompat, config.LlamaCpp, config.Ollama, config.LMStudio,
	} {
		t.Run(providerType, func(t *testing.T) {
			if len(byType[providerType]) == 0 {
				t.Fatal("fantasy has no recording for this type")
			}
			for _, r := range byType[providerType] {
				t.Run(r.name, func(t *testing.T) {
					got, want := r.replay(t, providerType), r.expected(t)
					if !reflect.DeepEqual(got, want) {
						t.Errorf("\n got %+v\nwant %+v", got, want)
					}
				})
			}
		})
	}
}

// A reading is what a reader makes of a stream.
type reading struct {
	text, thoughts string
	calls          []fold.Call
	usage          session.Usage
	stop           session.StopReason
}

// addCall spells the arguments in one way, since some readers encode them anew.
func (r *reading) addCall(t *testing.T, id, name, input string) {
	var arguments map[string]any
	if err := json.Unmarshal([]byte(input), &arguments); err != nil {
		t.Fatalf("the arguments %q: %v", input, err)
	}
	sorted, _ := json.Marshal(arguments)
	r.calls = append(r.calls, fold.Call{ID: id, Name: name, Input: string(sorted)})
}

// A recording is one streamed response.
type recording struct {
	name              string
	url               *url.URL
	contentType, body string
}

func recordings(t *testing.T) (all []recording) {
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "charm.land/fantasy").Output()
	if err != nil {
		t.Fatalf("cannot find fantasy's module: %v", err)
	}
	files := os.DirFS(filepath.Join(strings.TrimSpace(string(module)), "providertests", "testdata"))
	err = fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
		name, isCassette := strings.CutSuffix(path, ".yaml")
		if err != nil || !isCassette {
			return err
		}
		data, err := fs.ReadFile(files, path)
		if err == nil {
			all = append(all, streamsIn(t, name, data)...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func streamsIn(t *testing.T, name string, data []byte) (streams []recording) {
	var cassette struct {
		Interactions []struct {
			Request  struct{ URL string }
			Response struct {
				Code    int
				Headers http.Header
				Body    string
			}
		}
	}
	if err := yaml.Unmarshal(data, &cassette); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	for i, x := range cassette.Interactions {
		address, err := url.Parse(x.Request.URL)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if contentType := x.Response.Headers.Get("Content-Type"); x.Response.Code == http.StatusOK && strings.Contains(contentType, "stream") {
			streams = append(streams, recording{name + "/" + strconv.Itoa(i), address, contentType, x.Response.Body})
		}
	}
	return streams
}

// providerTypes returns the types through which a user would get this stream.
func (r recording) providerTypes() []string {
	switch host := r.url.Hostname(); {
	case host == "api.anthropic.com", strings.Contains(r.url.Path, "/publishers/anthropic/"):
		return []string{config.Anthropic}
	case strings.HasSuffix(host, ".amazonaws.com"):
		return []string{config.Bedrock}
	case strings.HasSuffix(host, ".googleapis.com"):
		return []string{config.Google}
	case host == "api.openai.com":
		return []string{config.OpenAI}
	case strings.HasSuffix(host, ".azure.com"):
		return []string{config.Azure}
	case host == "openrouter.ai":
		return []string{config.OpenRouter}
	case strings.HasSuffix(host, ".vercel.sh"):
		return []string{config.Vercel}
	case host == "localhost": // llama.cpp stands in for the two local servers that were not recorded
		return []string{config.LlamaCpp, config.Ollama, config.LMStudio}
	}
	return []string{config.OpenAICompat}
}

func (r recording) isResponses() bool { return strings.HasSuffix(r.url.Path, "/responses") }

func (r recording) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	w.Header().Set("Content-Type", r.contentType)
	_, _ = io.WriteString(w, r.body)
}

// replay returns belay's reading.
func (r recording) replay(t *testing.T, providerType string) (got reading) {
	p := config.Provider{Type: providerType, APIKey: key}
	switch {
	case providerType == config.Bedrock:
		p.Region = "us-east-1"
	case r.isResponses():
		p.API = config.ResponsesAPI
	case providerType == config.OpenAI, providerType == config.Azure:
		p.API = config.ChatAPI
	}
	request := model.Request{Messages: []fold.Message{{User: session.Plain("hello")}}}
	reply, err := open(t, serve(t, p, r.ServeHTTP), "recorded").Stream(t.Context(), request, func(event session.Event) {
		switch e := event.(type) {
		case session.Text:
			got.text += e.Text
		case session.Reasoning:
			got.thoughts += e.Text
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if reply.Text != got.text {
		t.Errorf("the reply has the text %q, and its events %q", reply.Text, got.text)
	}
	for _, c := range reply.Calls {
		got.addCall(t, c.ID, c.Name, c.Input)
	}
	got.usage, got.stop = reply.Usage, reply.Stop
	return got
}
