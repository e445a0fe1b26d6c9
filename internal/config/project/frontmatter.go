package project

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/belay/belay/internal/config/yamlfile"
)

type frontMatter struct{ Name, Description, Hint string }

var (
	frontMatterStart = regexp.MustCompile(`^\s*---[ \t\xa0]*\n`)
	frontMatterEnd   = regexp.MustCompile(`(?m)^---[ \t\xa0]*$`)
	// People write a hint such as "[file] [focus]" without quotes, which is no YAML.
	hintLine = regexp.MustCompile(`(?im)^(?:argument[-_ ]?)?hint:[ \t]*(.*?)[ \t]*$`)
	// A description goes on over the lines that are indented, or are no key and no comment.
	descriptionValue = regexp.MustCompile(`(?im)^description:(.*(?:\n+(?:[ \t].*|[^\s#:][^\n:]*)$)*)`)
	// yamlValue starts a value that was written as YAML: quoted as a whole, a block, or nothing.
	yamlValue = regexp.MustCompile(`^(?:\s*(?:"(?:[^"\\]|\\(?s:.))*"|'(?:[^']|'')*'|[|>][-+\d]{0,2}|null|~)(?:[ \t]+#.*)?|[ \t]+# .*)[ \t]*\n`)
)

// quoteDescription makes YAML of a description that is prose, which YAML would
// cut off at a "#" and refuse for a colon or its first character. Each line
// keeps its number.
func quoteDescription(block string) string {
	at := descriptionValue.FindStringSubmatchIndex(block)
	if at == nil {
		return block
	}
	before, value, after := block[:at[2]], block[at[2]:at[3]], block[at[3]:]
	if yamlValue.MatchString(value + after) {
		return block
	}
	prose := strings.ReplaceAll(strings.Join(strings.Fields(value), " "), "'", "''")
	return before + " '" + prose + "'" + strings.Repeat("\n", strings.Count(value, "\n")) + after
}

// page reads a Markdown file. Its front matter may have other programs' keys.
func (l *loader) page(path string) (head frontMatter, body string, err error) {
	text, err := l.read(path)
	if err != nil {
		return head, "", err
	}
	return parsePage(path, text)
}

func parsePage(path, text string) (head frontMatter, body string, err error) {
	opening := frontMatterStart.FindString(text)
	if opening == "" {
		return head, strings.TrimSpace(text), nil
	}
	skipped, text := strings.Count(opening, "\n"), text[len(opening):]
	end := frontMatterEnd.FindStringIndex(text)
	if end == nil {
		return head, "", fmt.Errorf("%s:%d: the front matter has no closing ---", path, skipped)
	}
	block := strings.Repeat("\n", skipped) + text[:end[0]] // so that errors count lines rightly
	// Text from a web page has no-break spaces, which YAML does not take for spaces.
	block = strings.ReplaceAll(block, "\u00a0", " ")
	if hint := hintLine.FindStringSubmatch(block); hint != nil {
		head.Hint = strings.Trim(hint[1], `"'`)
	}
	var keys map[string]json.RawMessage
	err = yamlfile.File{Name: path, Data: []byte(quoteDescription(hintLine.ReplaceAllString(block, "")))}.Decode(&keys)
	for key, value := range keys {
		into := map[string]*string{"name": &head.Name, "description": &head.Description}[strings.ToLower(key)]
		if into != nil && json.Unmarshal(value, into) != nil {
			*into = string(value)
		}
	}
	head.Description = strings.Join(strings.Fields(head.Description), " ")
	return head, strings.TrimSpace(text[end[1]:]), err
}
