package plaintext_test

import (
	"encoding/json"
	"encoding/json/jsontext"
	"testing"

	"github.com/belay/belay/internal/plaintext"
)

func FuzzReplaceSatisfiesAStrictReader(f *testing.F) {
	for _, seed := range []string{
		`"\ud83d"`, `"\uDE00\uD83D"`, `"\ud83d\ude00"`, `"\ud83d\ud83d\ude00"`, `"\\ud83d"`, `"\\\ud83d"`,
		`"\\ud83d\ude00"`, `{ "\ud83d": ["a\udfffb", 1.0] }`, "\"\xed\xa0\xbd\"", `"\ud7ff\ue000"`,
	} {
		f.Add(seed)
	}
	strict := func(text string) bool { return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) }
	f.Fuzz(func(t *testing.T, text string) {
		got := plaintext.ReplaceSurrogates(text)
		if json.Valid([]byte(text)) && !strict(got) {
			t.Errorf("%s became %s, which is refused", text, got)
		}
		if strict(text) && got != text {
			t.Errorf("%s was sound, and became %s", text, got)
		}
	})
}
