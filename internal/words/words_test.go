package words

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" \t\n":               nil,
		`a "b c" d='e f' ""`:  {"a", "b c", "d=e f", ""},
		`don't C:\src a\ b`:   {"don't", `C:\src`, "a b"},
		`"say \"hi\"" $(x) \`: {`say "hi"`, "$(x)", `\`},
	} {
		if got := Split(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
