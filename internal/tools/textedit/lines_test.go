package textedit

import (
	"fmt"
	"testing"
)

func TestChangedLines(t *testing.T) {
	for after, want := range map[string]string{
		"1\nb\nc\n4\n":       "[line 1 line 4]",
		"a\nx\ny\nz\nc\nd\n": "[lines 2 to 4]",
		"a\nd\n":             "[removed before line 2]",
		"a\nb\nc\nd":         "[line 4]",
		"":                   "[removed before line 1]",
	} {
		if got := fmt.Sprint(ChangedLines("a\nb\nc\nd\n", after)); got != want {
			t.Errorf("%q: got %s, want %s", after, got, want)
		}
	}
}

func TestBreaks(t *testing.T) {
	for _, c := range []struct {
		path, before, after string
		broken              bool
	}{
		{"a.json", `{"a":1}`, `{"a":1,}`, true},
		{"tsconfig.json", `{/**/"a":1}`, `{/**/"a":2,}`, false},
		{"tsconfig.json", `{/**/"a":1}`, `{/**/"a":}`, true},
		{"new.json", "", `{"a"`, true},
		{"a.ipynb", `{}`, `{"a":"b"c"}`, true},
		{"a.YML", "a: 1\n---\nb: 2\n", "a: 1\n---\nb: [2\n", true},
		{"chart.yaml", "{{- if x }}\na: 1\n", "{{- if x }}\na: [\n", false},
		{"a.txt", "{}", "{", false},
	} {
		if err := Breaks(c.path, c.before, c.after); (err != nil) != c.broken {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
