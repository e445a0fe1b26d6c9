package coding

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/internal/redact"
	"github.com/belay/belay/internal/tools/textedit"
)

// maxQuoted is how many changed lines an edit answers with, and quotedWidth how much of each.
const maxQuoted, quotedWidth = 20, 200

// describeChange tells the model what it has done to a file. It quotes the file only if it may.
func describeChange(c *change, short func(string) string, mayQuote bool) (lines []string) {
	name := short(c.Doc.Path)
	switch {
	case c.Deleted:
		return []string{"Deleted " + name + "."}
	case c.From != nil:
		lines = []string{fmt.Sprintf("Wrote %s, from %s.", name, short(c.From.Path))}
	case c.whole:
		lines = []string{"Wrote " + name + "."}
	default:
		lines = describeEdit(name, c, mayQuote)
	}
	if c.stale {
		lines = append(lines, "[Other parts of it have changed since you read it.]")
	}
	if err := textedit.Breaks(c.Doc.Path, c.Doc.Text, c.Text); err != nil {
		lines = append(lines, fmt.Sprintf("[Warning: %s does not parse now: %v]", name, err))
	}
	return lines
}

func describeEdit(name string, c *change, mayQuote bool) []string {
	var (
		places, quoted []string
		all            = strings.Split(c.Text, "\n")
	)
	for _, r := range textedit.ChangedLines(c.Doc.Text, c.Text) {
		places = append(places, r.String())
		for n := r.First; n <= r.Last && len(quoted) <= maxQuoted; n++ {
			quoted = append(quoted, strconv.Itoa(n)+numberEnd+plaintext.Head(redact.Mask(strings.TrimSuffix(all[n-1], "\r")), quotedWidth))
		}
	}
	if len(places) > maxQuoted {
		places = append(places[:maxQuoted], fmt.Sprintf("%d more places", len(places)-maxQuoted))
	}
	head := fmt.Sprintf("Edited %s: %s.", name, cmp.Or(strings.Join(places, ", "), "no line differs"))
	if !mayQuote || len(quoted) > maxQuoted {
		return []string{head}
	}
	return append([]string{head}, quoted...)
}
