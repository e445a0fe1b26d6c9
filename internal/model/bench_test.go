package model_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/google"
	"charm.land/fantasy/providers/openai"
	"charm.land/fantasy/providers/openaicompat"
)

// BenchmarkStream reads the same streams through belay and through fantasy alone.
func BenchmarkStream(b *testing.B) {
	for _, w := range wires {
		for _, n := range []int{2000, 20_000} {
			compare(b, w, fmt.Sprint(n), n, w.start+strings.Repeat(w.say("word "), n)+w.stop)
		}
		if w.args != "" {
			const n = 10_000
			piece := func(text string) string { return strings.Replace(w.args, "%s", text, 1) }
			compare(b, w, "100KB-arguments", n, w.start+w.openCall+piece(`{\"a\":\"`)+strings.Repeat(piece("0123456789"), n)+piece(`\"}`)+w.stop)
		}
	}
}

func compare(b *testing.B, w wire, name string, deltas int, stream string) {
	measure := func(b *testing.B, read func() error) {
		for b.Loop() {
			if err := read(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*deltas), "µs/delta")
	}
	b.Run(w.name+"/"+name+"/belay", func(b *testing.B) {
		m := w.open(b, key, play(stream))
		measure(b, func() error {
			_, err := m.Stream(b.Context(), hello, ignore)
			return err
		})
	})
	b.Run(w.name+"/"+name+"/fantasy", func(b *testing.B) {
		server := httptest.NewServer(play(stream))
		defer server.Close()
		m := fantasysModel(b, w, server.URL)
		measure(b, func() error {
			parts, err := m.Stream(b.Context(), fantasy.Call{Prompt: fantasy.Prompt{fantasy.NewUserMessage("hello")}})
			if err != nil {
				return err
			}
			for part := range parts {
				if part.Error != nil {
					return part.Error
				}
			}
			return nil
		})
	})
}

func fantasysModel(b *testing.B, w wire, url string) fantasy.LanguageModel {
	var (
		provider fantasy.Provider
		err      error
	)
	switch w.name {
	case "chat":
		provider, err = openaicompat.New(openaicompat.WithBaseURL(url), openaicompat.WithAPIKey(key))
	case "responses":
		provider, err = openai.New(openai.WithBaseURL(url), openai.WithAPIKey(key), openai.WithUseResponsesAPI())
	case "anthropic":
		provider, err = anthropic.New(anthropic.WithBaseURL(url), anthropic.WithAPIKey(key))
	case "google":
		provider, err = google.New(google.WithBaseURL(url), google.WithGeminiAPIKey(key))
	}
	if err != nil {
		b.Fatal(err)
	}
	m, err := provider.LanguageModel(b.Context(), "gpt-5")
	if err != nil {
		b.Fatal(err)
	}
	return m
}
