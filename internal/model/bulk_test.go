package model_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/belay/belay/internal/journal/fold"
	"github.com/belay/belay/internal/model"
	"github.com/belay/belay/session"
)

func imageOf(size int, filler byte) session.Part {
	return session.Part{Type: session.ImagePart, Data: append([]byte("\x89PNG\r\n\x1a\n"), bytes.Repeat([]byte{filler}, size)...)}
}

func asking(parts ...session.Part) model.Request {
	return model.Request{Messages: []fold.Message{{User: parts}}}
}

func TestImagesAndLongTextsArriveWholeAndInOrder(t *testing.T) {
	first, second := imageOf(100_001, 0xfb), imageOf(200_000, 1)
	text := strings.Repeat("a \"€\"\n😀\\", 30_000)
	quoted, _ := json.Marshal(text)
	eachWire(t, func(t *testing.T, w wire) {
		body := w.sent(t, asking(first, session.Plain(text)[0], second))
		if !json.Valid([]byte(body)) {
			t.Fatalf("the body is not JSON: %.200s", body)
		}
		for i, want := range []string{base64.StdEncoding.EncodeToString(first.Data) + `"`, string(quoted), base64.StdEncoding.EncodeToString(second.Data) + `"`} {
			var found bool
			if _, body, found = strings.Cut(body, want); !found {
				t.Fatalf("part %d is missing", i)
			}
		}
	})
}

// BenchmarkLargeRequest shows what sending 25 MB allocates.
func BenchmarkLargeRequest(b *testing.B) {
	var images []session.Part
	for i := range 50 {
		images = append(images, imageOf(500<<10, byte(i)))
	}
	for name, req := range map[string]model.Request{"images": asking(images...), "text": asking(session.Plain(strings.Repeat("word\n", 5<<20))...)} {
		for _, w := range wires {
			b.Run(name+"/"+w.name, func(b *testing.B) {
				m := w.open(b, key, play(w.stop))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := m.Stream(b.Context(), req, ignore); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
