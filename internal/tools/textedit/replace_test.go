package textedit_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/belay/belay/internal/tools/textedit"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var utf8 textedit.Encoding

func TestReplace(t *testing.T) {
	for _, c := range []struct{ name, text, old, replacement, want string }{
		{"within a line", "a b c", "b", "x", "a x c"},
		{"exact before lenient", "it’s\nit's\n", "it's", "x", "it’s\nx\n"},
		{"exact before shifted", "  a\nb\n  a\n  b\n", "a\nb", "x\ny", "  x\ny\n  a\n  b\n"},
		{"new lines end as their neighbours", "a\nb\r\nc\n", "b", "b\nx", "a\nb\r\nx\r\nc\n"},
		{"no last newline", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"trailing space", "a  \nb\t\nc\n", "a\nb\n", "a\nx\n", "a  \nx\nc\n"},
		{"trailing space of the line before", "a \nb \nc", "\nb\nc", "", "a "},
		{"punctuation", "say “hi” — now…\n", `"hi" - now...`, "bye", "say bye\n"},
		{"deeper", "\t\tif a {\n\t\t\tb\n\t\t}\n", "if a {\n\tb\n}", "if a {\n\tc\n\td\n}", "\t\tif a {\n\t\t\tc\n\t\t\td\n\t\t}\n"},
		{"shallower", "a\n  b\n", "    a\n      b\n", "    a\n      c\n", "a\n  c\n"},
		{"one line, deeper", "    a()\n", "  a()", "  a()\n  b()", "    a()\n    b()\n"},
		{"replacement is plain text", "a", "a", `$1\1`, `$1\1`},
	} {
		if got, _, err := utf8.Replace(t.Context(), c.text, c.old, c.replacement, false); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestReplaceAll(t *testing.T) {
	if got, n, err := utf8.Replace(t.Context(), "aaa\r\naa", "aa", "b", true); got != "ba\r\nb" || n != 2 || err != nil {
		t.Errorf("got %q, %d, %v", got, n, err)
	}
}

func TestReplaceRefuses(t *testing.T) {
	for _, c := range []struct{ text, old, replacement, want string }{
		{"a", "", "x", "is empty"},
		{"a", "a", "a", "the same"},
		{"a\r\nb", "a\r\nb", "a\nb", "change nothing"},
		{"one\nx\ntwo\nx\n", "x", "y", "From line 3:\ntwo\nx"},
		{"aaa", "aa", "b", "2 places"},
		{" a\n b\n\ta\n\tb\n", "a\nb", "x", "2 places"},
		{"first\nreturn total + 1\n", "return totals + 1", "x", "From line 2:\nreturn total + 1"},
		{"so…", "so..", "x", "not in the file"},
		{"ab", "a ", "x", "not in the file"},
		{"a\n", " \t", "x", "nor is anything like it"},
	} {
		if _, _, err := utf8.Replace(t.Context(), c.text, c.old, c.replacement, false); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q in %q: got %v; want %q", c.old, c.text, err, c.want)
		}
	}
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "one") }

func must[T any](t *rapid.T) func(T, error) T {
	return func(value T, err error) T {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// The model quotes some lines with every liberty that edit allows, and changes
// one word. The file is encoded by another library, before and after.
func TestEditChangesOnlyItsOwnBytes(t *testing.T) {
	type manner struct {
		encoding.Encoding
		word, quotable string
	}
	plain := strings.NewReplacer("“", `"`, "”", `"`, "—", "-", "…", "...")
	rapid.Check(t, func(t *rapid.T) {
		const fancy = "“é”—…"
		m := oneOf(t, manner{encoding.Nop, "世界😀", fancy}, manner{unicode.UTF8BOM, "😀", fancy}, manner{encoding.Nop, "é\xff é", "é"},
			manner{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "😀", fancy}, manner{unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "世", fancy},
			manner{charmap.Windows1252, "ÿ€", fancy}, manner{charmap.KOI8R, "мир", ""}, manner{japanese.ShiftJIS, "表示", ""})
		count := rapid.IntRange(1, 6).Draw(t, "lines")
		first := rapid.IntRange(0, count-1).Draw(t, "first")
		last := rapid.IntRange(first, count-1).Draw(t, "last")
		changed := rapid.IntRange(first, last).Draw(t, "changed")
		indent, quotedIndent := oneOf(t, "", "\t", "    "), oneOf(t, "", "\t", "  ", "    ")
		text, quoted := m.word+"\n", []string{}
		for i := range count {
			line, space := fmt.Sprintf("%sline%d;", oneOf(t, "", "  "), i), ""
			if i != changed {
				line, space = line+oneOf(t, "", m.quotable), oneOf(t, "", " ", "\t ")
			}
			text += indent + line + space + oneOf(t, "\n", "\r\n")
			if first <= i && i <= last {
				quoted = append(quoted, quotedIndent+oneOf(t, line, plain.Replace(line))+oneOf(t, "", space))
			}
		}
		if rapid.Bool().Draw(t, "no last newline") {
			text = strings.TrimRight(text, "\r\n")
		}
		edit := func(s string) string { return strings.Replace(s, fmt.Sprint("line", changed), "edited", 1) }
		old := strings.Join(quoted, oneOf(t, "\n", "\r\n"))

		decoded, own, err := textedit.Decode(must[[]byte](t)(m.NewEncoder().Bytes([]byte(text))))
		if err == nil {
			decoded, _, err = own.Replace(context.Background(), decoded, old, edit(old), false)
		}
		if err != nil {
			t.Fatalf("%q in %q: %v", old, text, err)
		}
		got, want := must[[]byte](t)(own.Encode(decoded)), must[[]byte](t)(m.NewEncoder().Bytes([]byte(edit(text))))
		if !bytes.Equal(got, want) {
			t.Fatalf("%q in %q:\n got %q\nwant %q", old, text, got, want)
		}
	})
}

func TestWhateverDecodesEncodesAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := append([]byte(oneOf(t, "", "\xff\xfe", "\xfe\xff", "\ufeff")), rapid.SliceOf(rapid.ByteMin(1)).Draw(t, "data")...)
		if text, own, err := textedit.Decode(data); err == nil && !bytes.Equal(must[[]byte](t)(own.Encode(text)), data) {
			t.Fatalf("%q does not come back", data)
		}
	})
}
