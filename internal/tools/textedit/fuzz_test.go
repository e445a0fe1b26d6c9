package textedit_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/belay/belay/internal/tools/textedit"
)

func FuzzDecodeKeepsEveryByte(f *testing.F) {
	for _, seed := range []string{"\xff\xfea\x00", "\xfe\xff\xd8\x3d\xde\x00", "\ufeffa\xff", "caf\xe9\x81"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, encoding, err := textedit.Decode(data); err == nil {
			if back, err := encoding.Encode(text); err != nil || !bytes.Equal(back, data) {
				t.Errorf("got %q, %v", back, err)
			}
		}
	})
}

func FuzzReplace(f *testing.F) {
	f.Add("a\r\n\tb \r\n\t\tc\r\n", "  b\n    c\n", "  d\ne\n")
	f.Add("say “x” – y", `"x" -`, "z")
	f.Add("aaa b", "b", "")
	f.Fuzz(func(t *testing.T, text, old, replacement string) {
		got, count, err := utf8.Replace(t.Context(), text, old, replacement, true)
		if err != nil {
			return
		}
		if count < 1 || got == text {
			t.Errorf("%d changes give %q", count, got)
		}
		if strings.Contains(text, old) && !strings.ContainsAny(text+replacement, "\r\n") && got != strings.ReplaceAll(text, old, replacement) {
			t.Errorf("an exact match gives %q", got)
		}
	})
}
