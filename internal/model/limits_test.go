package model

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/belay/belay/internal/lifetime"
	"github.com/belay/belay/session"
)

// Limit: Model | an event; a whole streamed answer | 64 MiB; 256 MiB
func TestALongEventIsEmittedInWholeCharacters(t *testing.T) {
	text, pieces := "x"+strings.Repeat("€", 1<<20), 0
	a := newAnswer(t, func(e session.Event) {
		pieces++
		if piece := e.(session.Text).Text; len(piece) > 1<<20 || !utf8.ValidString(piece) {
			t.Errorf("a piece has %d bytes, or half a character", len(piece))
		}
	})
	a.text(text)
	a.finish()
	if pieces != 4 || a.reply().Text != text {
		t.Errorf("%d pieces, or another text", pieces)
	}
}

// Limit: Model | the calls in an answer; with Anthropic's API or Bedrock, its text too | 32 MiB
func TestLimitOfCalls(t *testing.T) {
	for size, fits := range map[int]bool{32 << 20: true, 32<<20 + 1: false} {
		a := newAnswer(t, nil)
		err := a.read(strings.NewReader("data: {}\n\n"), func(a *answer, _ []byte) error {
			a.extend(strings.Repeat("x", size))
			a.stop = session.StopDone
			return nil
		})
		if errors.Is(err, errLongCalls) == fits {
			t.Errorf("%d bytes: %v", size, err)
		}
		body := watchedBody{ReadCloser: io.NopCloser(strings.NewReader("more")), answer: a}
		if _, err := body.Read(make([]byte, 4)); errors.Is(err, errLongContent) == fits {
			t.Errorf("%d bytes from Anthropic: %v", size, err)
		}
	}
}

// Limit: MCP server | a tool's schema | 256 KiB
func TestLimitOfASchema(t *testing.T) {
	for size, fits := range map[int]bool{256 << 10: true, 256<<10 + 1: false} {
		if err := checkSchema([]byte("{" + strings.Repeat(" ", size-2) + "}")); (err == nil) != fits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// A transportFunc answers requests without a network.
type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Limit: Catalogue | what `belay models --refresh` fetches | 16 MiB, 1,000 providers, 30 s
func TestLimitsOfTheCatalogue(t *testing.T) {
	t.Setenv("CATWALK_URL", "http://127.0.0.1:1")
	usual := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = usual })
	list := func(providers, size int) string {
		text := "[" + strings.Repeat("{},", providers-1) + "{}]"
		return text + strings.Repeat(" ", max(size-len(text), 0))
	}
	for name, c := range map[string]struct {
		body  string
		takes time.Duration
		fits  bool
	}{
		"at each limit": {list(1000, 16<<20), 30*time.Second - 1, true},
		"too large":     {body: list(1, 16<<20+1)}, "too many": {body: list(1001, 0)}, "too slow": {body: list(1, 0), takes: 30*time.Second + 1},
	} {
		http.DefaultTransport = transportFunc(func(r *http.Request) (*http.Response, error) {
			if !lifetime.Sleep(r.Context(), c.takes) {
				return nil, r.Context().Err()
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(c.body))}, nil
		})
		synctest.Test(t, func(t *testing.T) {
			if _, err := fetchCatalogue(t.Context()); (err == nil) != c.fits {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
