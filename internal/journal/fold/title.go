package fold

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// TitleSetting holds the title that the user has given the session.
const TitleSetting = "title"

// Title makes a one-line title from the start of a text.
func Title(text string) string {
	const most = 80
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return plaintext.Line(plaintext.Head(line, 8*most), most)
}

// AsTyped returns a prompt's text with the name of each file that it mentions: an editor cuts the text in two there.
// What is only attached after the text is left out.
func AsTyped(content []session.Part) string {
	var text, mentions string
	for i, p := range content {
		if p.Type != session.TextPart {
			mentions = joinWords(mentions, mentionName(p))
			continue
		}
		if i > 0 && content[i-1].Type == session.TextPart {
			text += "\n"
		}
		if strings.TrimSpace(text) == "" && !strings.HasPrefix(p.Text, " ") && i > 0 { // context that comes before the text
			mentions = ""
		}
		text, mentions = joinWords(joinWords(text, mentions), p.Text), ""
	}
	if text == "" || strings.HasSuffix(text, " ") {
		text += mentions
	}
	return text
}

func joinWords(a, b string) string {
	if a == "" || b == "" || strings.ContainsAny(a[len(a)-1:], " \n(") || strings.ContainsAny(b[:1], " \n,.:;?!)'") {
		return a + b
	}
	return a + " " + b
}

func mentionName(p session.Part) string {
	address, err := url.Parse(p.URI)
	if err != nil || p.Type != session.LinkPart && p.Type != session.ResourcePart {
		return ""
	}
	return cmp.Or(p.Name, address.Query().Get("name"), strings.Trim(path.Base("/"+address.Path), "/"), address.Host)
}
