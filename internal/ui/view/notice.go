package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// Notice returns a notice as Markdown that wraps. It may quote a server or a file, so its text is not taken for markup.
func Notice(n session.Notice) string {
	if n.Level != session.LevelReply {
		return fmt.Sprintf("**belay %s:** %s", cmp.Or(n.Level, session.LevelInfo), Sentences(n.Text))
	}
	fence, rest, _ := strings.Cut(n.Text, "\n")
	if report, after, closed := strings.Cut(rest, "\n"+fence); n.Wraps && closed && strings.HasPrefix(fence, "```") {
		return Prose(Clean(report)) + after
	}
	return n.Text
}

// codeSpan matches code that stands as a word of its own, such as a command to type.
var codeSpan = plaintext.LazyRegexp("(?m)(^| \\(?)(`[^`|\n]+`)([.,:;)]*(?: |$))")

// Sentences is [Prose] for a text of belay's own, which it cleans. Code between backticks stays code.
func Sentences(text string) string {
	const gap = "\x00" // no clean text has one
	var spans []string
	text = codeSpan().ReplaceAllStringFunc(Clean(text), func(match string) string {
		parts := codeSpan().FindStringSubmatch(match)
		spans = append(spans, parts[2])
		return parts[1] + gap + parts[3]
	})
	var out strings.Builder
	for i, piece := range strings.Split(Prose(text), gap) {
		if i > 0 {
			out.WriteString(spans[i-1])
		}
		out.WriteString(piece)
	}
	return out.String()
}
