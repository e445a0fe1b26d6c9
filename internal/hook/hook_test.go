//go:build unix

package hook

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/belay/belay/internal/config"
	"github.com/belay/belay/internal/config/yamlfile"
)

func script(text string) config.Hook {
	return config.Hook{Command: []yamlfile.Verbatim{"sh", "-c", yamlfile.Verbatim(text)}}
}

func TestOutcomes(t *testing.T) {
	slow := script("sleep 600")
	slow.Timeout = time.Millisecond
	for name, c := range map[string]struct {
		hook    config.Hook
		want    string
		objects bool
	}{
		"passes without reading": {hook: script("echo noise >&2")},
		"gets the event":         {script("head -c 40 >&2; exit 2"), `{"event":"beforeTool","sessionId":"$(id)`, true},
		"objects in silence":     {script("exit 2"), "it gave no reason", true},
		"floods":                 {script("yes | head -c 1000000 >&2; exit 2"), "y\ny", true},
		"crashes":                {script("echo oops >&2; exit 3"), "(exit status 3): oops", false},
		"is killed":              {script("kill -9 $$"), "killed", false},
		"hangs":                  {slow, "timed out after 1ms", false},
		"is missing":             {config.Hook{Command: []yamlfile.Verbatim{"./none"}}, "./none was not found", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			_, err := Run(t.Context(), c.hook, Place{Dir: dir}, Event{Event: "beforeTool", Session: "$(id)", Dir: dir, Output: strings.Repeat("x", 1<<20)})
			if err == nil && c.want == "" {
				return
			}
			_, objects := errors.AsType[Objection](err)
			if err == nil || c.want == "" || !strings.Contains(err.Error(), c.want) || objects != c.objects || len(err.Error()) > maxText {
				t.Errorf("got %.200v (objection: %t), want %q", err, objects, c.want)
			}
		})
	}
}

func TestCancelIsNoTimeout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, script("sleep 600"), Place{Dir: t.TempDir()}, Event{Dir: t.TempDir()}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
