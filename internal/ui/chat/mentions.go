package chat

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
	"github.com/belay/belay/session"
)

// A mention is @path, or @"path" if that has spaces. A backslash also keeps a space or a quote in it.
var (
	wholeMention = plaintext.LazyRegexp(`(?:^|[\s(])(@(?:"(?:\\"|[^"\n])+"|(?:\\ |\S)+))`)
	// openMention matches one that is still being typed.
	openMention = plaintext.LazyRegexp(`(?:^|[\s(])(@(?:"(?:\\"|[^"\n])*|(?:\\ |[^\s"])*))$`)
	unescape    = strings.NewReplacer(`\"`, `"`, `\ `, " ")
)

// maxMentions is the most files that one message names. Any others stay text.
const maxMentions = 100

// mentionOf returns what completion types. That of a folder stays open, for a file in it.
func mentionOf(path string) string {
	end := " "
	if strings.ContainsFunc(path, func(r rune) bool { return unicode.IsSpace(r) || r == '"' }) {
		path, end = `"`+strings.ReplaceAll(path, `"`, `\"`), `" `
	}
	if strings.HasSuffix(path, "/") {
		end = ""
	}
	return "@" + path + end
}

// typedPath returns the path in a mention, which may lack its closing quote.
func typedPath(mention string) string {
	path, isQuoted := strings.CutPrefix(mention[1:], `"`)
	if isQuoted {
		path = strings.TrimSuffix(path, `"`)
	}
	return unescape.Replace(path)
}

// A mention is a place in a message that names a file or a folder which exists.
type mention struct {
	start, end int
	part       session.Part
}

func findMentions(text, dir string) (found []mention) {
	for _, match := range wholeMention().FindAllStringSubmatchIndex(text, -1) {
		start, word := match[2], text[match[2]:match[3]]
		if !paths.Exists(paths.From(dir, typedPath(word))) {
			word = strings.TrimRight(word, ".,:;!?)'") // the end of a sentence
		}
		path := paths.From(dir, typedPath(word))
		if typedPath(word) == "" || !paths.Exists(path) || len(found) == maxMentions {
			continue
		}
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		found = append(found, mention{start, start + len(word), session.Part{Type: session.LinkPart, URI: address.String(), Name: filepath.Base(path)}})
	}
	return found
}

// attachMentions returns a prompt as it was typed, and after it each file that it mentions.
func attachMentions(text, dir string) []session.Part {
	content := session.Plain(strings.TrimRight(text, " "))
	for _, m := range findMentions(text, dir) {
		if !slices.ContainsFunc(content, func(p session.Part) bool { return p.URI == m.part.URI }) {
			content = append(content, m.part)
		}
	}
	return content
}

// replaceMentions puts each file in the place of its mention, where a command's file takes it as an argument.
func replaceMentions(text, dir string) (content []session.Part) {
	done := 0
	for _, m := range findMentions(text, dir) {
		content, done = append(content, session.Part{Type: session.TextPart, Text: text[done:m.start]}, m.part), m.end
	}
	if strings.TrimSpace(text[done:]) != "" {
		content = append(content, session.Plain(text[done:])...)
	}
	return content
}
