package textedit_test

import (
	"context"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"pgregory.net/rapid"

	"github.com/belay/belay/internal/tools/textedit"
)

// editBytes returns the file after an edit of every match.
func editBytes(data, old, replacement string) (string, error) {
	text, own, err := textedit.Decode([]byte(data))
	if err == nil {
		text, _, err = own.Replace(context.Background(), text, old, replacement, true)
	}
	if err != nil {
		return "", err
	}
	edited, err := own.Encode(text)
	return string(edited), err
}

func TestEditInAnUncertainEncoding(t *testing.T) {
	const inside, outsideASCII = "inside a multi-byte character", "text outside ASCII"
	for _, c := range []struct{ name, data, old, replacement, want, refusal string }{
		{name: "ascii", data: "\x95\\ a\\b", old: `a\b`, replacement: "a/b", want: "\x95\\ a/b"},
		{name: "quoted word", data: "caf\xe9 = 1", old: "café = 1", replacement: "cafés = 2", want: "caf\xe9s = 2"},
		{name: "removed word", data: "a \x95\\ b", old: `•\ `, replacement: "", want: "a b"},
		{name: "second byte", data: "\x95\\ a\\b", old: `\`, replacement: "/", refusal: inside},
		{name: "first byte", data: "\x95\\", old: "•", replacement: "", refusal: inside},
		{name: "first byte as a quote", data: "\x93\xfa", old: `"`, replacement: "'", refusal: inside},
		{name: "second byte in a longer match", data: "a \x95\\ b", old: `a •\ b`, replacement: "a •/ b", refusal: outsideASCII},
		{name: "new accent", data: "\xcd\xc9\xd2 a", old: "a", replacement: "é", refusal: outsideASCII},
		{name: "accent that is elsewhere", data: "\xe9 a", old: "a", replacement: "é", refusal: outsideASCII},
		{name: "stray byte", data: "é é \xff a", old: "a", replacement: "ü", refusal: "some of its bytes are not UTF-8"},
		{name: "stray byte after a mark", data: "\ufeff\xff a", old: "a", replacement: "ü", want: "\ufeff\xff ü"},
		{name: "iso-2022-jp", data: "\x1b$BI=<(\x1b(B a", old: "a", replacement: "é", refusal: "ISO-2022-JP"},
		{name: "iso-2022-kr", data: "\x1b$)C\x0eGQ\x0f G", old: "G", replacement: "H", refusal: inside},
		{name: "a terminal's escapes", data: "\x1b[1m\x1b(B a", old: "a", replacement: "é", want: "\x1b[1m\x1b(B é"},
	} {
		got, err := editBytes(c.data, c.old, c.replacement)
		if got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %q, %v; want %q, %q", c.name, got, err, c.want, c.refusal)
		}
	}
}

// An edit of one ASCII character is refused, or does to the bytes what it would to the true text.
func TestNoEditGarblesALegacyEncoding(t *testing.T) {
	type language struct {
		encoding.Encoding
		letters string
	}
	rapid.Check(t, func(t *rapid.T) {
		l := oneOf(t, language{japanese.ShiftJIS, "表示ソアヂｱ能"}, language{japanese.EUCJP, "表示ｱ"}, language{japanese.ISO2022JP, "表示ソア"},
			language{simplifiedchinese.GBK, "乗丄你好"}, language{simplifiedchinese.GB18030, "乗😀ß"}, language{traditionalchinese.Big5, "許功蓋一"},
			language{korean.EUCKR, "한글갂똠"}, language{charmap.KOI8R, "мир"}, language{charmap.ISO8859_1, "éüß"})
		text := rapid.StringOfN(rapid.RuneFrom([]rune(l.letters+"\\Aa0@=( \n")), 1, 12, -1).Draw(t, "text")
		data := must[string](t)(l.NewEncoder().String(text))
		old := string(rapid.RuneFrom([]rune(`\Aa0@=(B$Ic`)).Draw(t, "old"))
		if _, own, _ := textedit.Decode([]byte(data)); own.CheckChange("", "é") == nil {
			return // these few bytes happen to be UTF-8
		}
		if edited, err := editBytes(data, old, "_"); err == nil {
			if got, want := must[string](t)(l.NewDecoder().String(edited)), strings.ReplaceAll(text, old, "_"); got != want {
				t.Fatalf("%q in %q gives %q, want %q", old, text, got, want)
			}
		}
	})
}
