package project

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/belay/belay/internal/yamlfile"
)

type frontMatter struct{ Name, Description, Hint string }

var (
	frontMatterStart = regexp.MustCompile(`^\s*---[ \t]*\n`)
	frontMatterEnd   = regexp.MustCompile(`(?m)^---[ \t]*$`)
	// People write a hint such as "[file] [focus]" without quotes, which is no YAML.
	hintLine = regexp.MustCompile(`(?im)^(?:argument[-_ ]?)?hint:[ \t]*(.*?)[ \t]*$`)
	// Nor is a sentence with a colon, and YAML would cut one off at "#12".
	sentenceLine = regexp.MustCompile(`(?im)^description:[ \t]+([\pL\d].*(?:: | #\S).*)$`)
)

// asYAML mends what people write in front matter, and keeps each line in its place.
func asYAML(text string) string {
	return sentenceLine.ReplaceAllStringFunc(hintLine.ReplaceAllString(text, ""), func(line string) string {
		return "description: '" + strings.ReplaceAll(sentenceLine.FindStringSubmatch(line)[1], "'", "''") + "'"
	})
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
	if hint := hintLine.FindStringSubmatch(block); hint != nil {
		head.Hint = strings.Trim(hint[1], `"'`)
	}
	var keys map[string]json.RawMessage
	err = yamlfile.File{Name: path, Data: []byte(asYAML(block))}.Decode(&keys)
	for key, value := range keys {
		into := map[string]*string{"name": &head.Name, "description": &head.Description}[strings.ToLower(key)]
		if into != nil && json.Unmarshal(value, into) != nil {
			*into = string(value)
		}
	}
	head.Description = strings.Join(strings.Fields(head.Description), " ")
	return head, strings.TrimSpace(text[end[1]:]), err
}
