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
	frontMatterBlock = regexp.MustCompile(`(?s)^---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)`)
	// People write a hint such as "[file] [focus]" without quotes, which is no YAML.
	hintLine = regexp.MustCompile(`(?im)^(?:argument[-_ ]?)?hint:[ \t]*(.*?)[ \t]*$`)
)

// page reads a Markdown file. Its front matter may have other programs' keys.
func (l *loader) page(path string) (head frontMatter, body string, err error) {
	text, err := l.read(path)
	if err != nil {
		return head, "", err
	}
	block := frontMatterBlock.FindStringSubmatch(text)
	if block == nil {
		if strings.HasPrefix(text, "---\n") {
			err = fmt.Errorf("%s:1: the front matter has no closing ---", path)
		}
		return head, strings.TrimSpace(text), err
	}
	if hint := hintLine.FindStringSubmatch(block[1]); hint != nil {
		head.Hint = strings.Trim(hint[1], `"'`)
	}
	var keys map[string]json.RawMessage
	// The blank line stands for the opening one, so that errors count lines rightly.
	err = yamlfile.File{Name: path, Data: []byte("\n" + hintLine.ReplaceAllString(block[1], ""))}.Decode(&keys)
	for key, value := range keys {
		into := map[string]*string{"name": &head.Name, "description": &head.Description}[strings.ToLower(key)]
		if into != nil && json.Unmarshal(value, into) != nil {
			*into = string(value)
		}
	}
	head.Description = strings.Join(strings.Fields(head.Description), " ")
	return head, strings.TrimSpace(text[len(block[0]):]), err
}
