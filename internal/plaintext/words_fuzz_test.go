package plaintext

import (
	"slices"
	"strings"
	"testing"
)

func FuzzSplit(f *testing.F) {
	f.Add(`a "b \" c" don't C:\src '' \ `)
	f.Add("a\u00a0b\tc")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		words := texts(text)
		if !strings.ContainsAny(text, `"'\`) && !slices.Equal(words, strings.Fields(text)) {
			t.Errorf("plain text gives %q", words)
		}
		if got := texts(`a "` + quote.Replace(text) + `" b`); !slices.Equal(got, []string{"a", text, "b"}) {
			t.Errorf("quoted text gives %q", got)
		}
	})
}
