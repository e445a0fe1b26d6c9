package plaintext

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" \t\n":               nil,
		`a "b c" d='e f' ""`:  {"a", "b c", "d=e f", ""},
		`don't, it's 'a b'`:   {"don't,", "it's", "a b"},
		`don't C:\src a\ b`:   {"don't", `C:\src`, "a b"},
		`"say \"hi\"" $(x) \`: {`say "hi"`, "$(x)", `\`},
	} {
		if got := texts(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func texts(text string) (all []string) {
	for _, w := range SplitWords(text) {
		all = append(all, w.Text)
	}
	return all
}

func TestJoin(t *testing.T) {
	for text, want := range map[string]string{
		`"my file.go"   'a b' c`:    "my file.go a b c",
		`I don't think it's right`:  "I don't think it's right",
		`why print("a \\ b") fails`: `why print("a \\ b") fails`,
		"fix\nif x:\n\ty = \"a\"\n": "fix\nif x:\n\ty = \"a\"",
		"'two\nlines'":              "two\nlines",
	} {
		if got := JoinWords(SplitWords(text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
