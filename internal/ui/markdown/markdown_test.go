package markdown

import (
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

func draw(blocks []Block, width int) string {
	var rows []string
	for _, b := range blocks {
		rows = append(rows, b.Rows(width)...)
	}
	return strings.Join(rows, "\n")
}

const fruit = "| Name | Count | Note |\n|---|--:|---|\n| `a|b` | 3 | ripe |\n| pear | 12 |"

func TestWhatIsDrawn(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	for _, c := range []struct {
		width      int
		text, want string
	}{
		{40, "## A **head** ##", "A head"},
		{40, "**bold *both*** _it_ ~~no~~ `a*b*`", "bold both it no a*b*"},
		{80, "2*3*4 src/**/*.go __init__ a_b_c *.go, *.md f[i](x) ** \\*", "2*3*4 src/**/*.go __init__ a_b_c *.go, *.md f[i](x) ** *"},
		{40, "[the docs](https://a.example)", "the docs (https://a.example)"},
		{16, "- one two three four\n    1. five six seven", "• one two three\n  four\n    1. five six\n       seven"},
		{12, "> to be or not to", "│ to be or\n│ not to"},
		{40, "````py\nif a:\n\t# **b**  | c\n```\n````\n*d*", "─── py\nif a:\n    # **b**  | c\n```\n───\nd"},
		{40, "    x  =  *y*", "    x  =  *y*"},
		{40, "ls | wc\nnext", "ls | wc\nnext"},
		{40, fruit, "┌──────┬───────┬──────┐\n│ Name │ Count │ Note │\n├──────┼───────┼──────┤\n│ a|b  │     3 │ ripe │\n├──────┼───────┼──────┤\n│ pear │    12 │      │\n└──────┴───────┴──────┘"},
		{20, fruit, "• Name: a|b\n  Count: 3\n  Note: ripe\n• Name: pear\n  Count: 12\n  Note: "},
		{40, "a\x1b]0;title\a\x1b[2Jb", "ab"},
	} {
		if got := ansi.Strip(draw(Render(c.text), c.width)); got != c.want {
			t.Errorf("%q is drawn as\n%s\nwant\n%s", c.text, got, c.want)
		}
	}
	if got := draw(Render("**a**"), 9); got != "\x1b[1ma\x1b[m" {
		t.Errorf("bold is %q", got)
	}
}

func TestATableLosesNoWord(t *testing.T) {
	text := "| a long heading here | b | c |\n|-|-|-|\n" + strings.Repeat("| one two three | fourfivesixseveneightnine | 漢字漢字漢字漢字 Z |\n", 2*maxTableLines)
	for _, width := range []int{10, 36, 50, 200} {
		got := ansi.Strip(draw(Render(text), width))
		if strings.Count(got, "Z") != 2*maxTableLines || strings.Count(got, "漢") != 8*maxTableLines || strings.Contains(got, "…") {
			t.Errorf("at %d cells:\n%.900s", width, got)
		}
	}
}

// FuzzStream holds that a text looks the same however it is cut, fits its width, and drives no terminal.
func FuzzStream(f *testing.F) {
	for _, seed := range []string{fruit + "\n\n# h\n- **a** `b`\n```\n c\n", "***a** *_\\", "|\n|-|\n||||", "\u009b2J> > 漢字 [a](b)"} {
		f.Add(seed, uint8(20))
	}
	f.Fuzz(func(t *testing.T, text string, cells uint8) {
		width := 8 + int(cells)
		var s Stream
		var blocks []Block
		for i := range len(text) {
			blocks = append(blocks, s.Write(text[i:i+1])...)
			draw(s.Preview(), width)
		}
		got := draw(append(blocks, s.Flush()...), width)
		if want := draw(Render(text), width); got != want && !strings.ContainsAny(text, "\x1b\u009b\u009d") { // a sequence may span lines
			t.Errorf("streamed:\n%s\nwhole:\n%s", got, want)
		}
		isASCII := !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
		for row := range strings.SplitSeq(ansi.Strip(got), "\n") {
			if isASCII && ansi.StringWidth(row) > width || strings.ContainsFunc(row, unicode.IsControl) {
				t.Errorf("in %d cells, a row is %q", width, row)
			}
		}
	})
}
