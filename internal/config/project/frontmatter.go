package project

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/belay/belay/internal/config/yamlfile"
	"github.com/belay/belay/internal/plaintext"
)

// frontMatter has a file's front matter. A value that is not a string is kept as JSON.
type frontMatter struct {
	Name, Description string
	// These are a command's or a skill's.
	Hint, Arguments, ReadOnly, DisableModelInvocation, UserInvocable string
	// These are a subagent's.
	Model, Tools, AllowedTools, DisallowedTools, Isolation, PermissionMode string
	// These are a rule's. Globs is as it was written.
	Globs, AlwaysApply string
	// keys are all its keys, in lower case and without separators.
	keys []string
}

var keySeparators = strings.NewReplacer("-", "", "_", "", " ", "")

// field returns where a key's value goes, or nil if it means nothing to belay.
func (f *frontMatter) field(key string) *string {
	return map[string]*string{
		"name":                   &f.Name,
		"description":            &f.Description,
		"arguments":              &f.Arguments,
		"readonly":               &f.ReadOnly,
		"disablemodelinvocation": &f.DisableModelInvocation,
		"userinvocable":          &f.UserInvocable,
		"model":                  &f.Model,
		"tools":                  &f.Tools,
		"allowedtools":           &f.AllowedTools,
		"disallowedtools":        &f.DisallowedTools,
		"isolation":              &f.Isolation,
		"permissionmode":         &f.PermissionMode,
		"alwaysapply":            &f.AlwaysApply,
	}[plainKey(key)]
}

func plainKey(key string) string { return keySeparators.Replace(strings.ToLower(key)) }

func isYes(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

func isNo(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
}

var (
	frontMatterStart = plaintext.LazyRegexp(`^\s*---[ \t\xa0]*\n`)
	frontMatterEnd   = plaintext.LazyRegexp(`(?m)^---[ \t\xa0]*$`)
	// People write a hint such as "[file] [focus]" without quotes, which is not valid YAML.
	hintLine = plaintext.LazyRegexp(`(?im)^(?:argument[-_ ]?)?hint:[ \t]*(.*?)[ \t]*$`)
	// A description continues over lines that are indented, or are neither a key nor a comment.
	descriptionValue = plaintext.LazyRegexp(`(?im)^description:(.*(?:\n+(?:[ \t].*|[^\s#:][^\n:]*)$)*)`)
	keyLine          = plaintext.LazyRegexp(`^([A-Za-z][\w -]*):[ \t]*(.*)`)
	// yamlValue starts a value that was written as YAML: quoted as a whole, a block, or nothing.
	yamlValue = plaintext.LazyRegexp(`^(?:\s*(?:"(?:[^"\\]|\\(?s:.))*"|'(?:[^']|'')*'|[|>][-+\d]{0,2}|null|~)(?:[ \t]+#.*)?|[ \t]+# .*)[ \t]*\n`)
)

// quoteDescription quotes a description that is prose, which YAML would cut off at a "#", or refuse for a
// colon or its first character. Each line keeps its number.
func quoteDescription(block string) string {
	at := descriptionValue().FindStringSubmatchIndex(block)
	if at == nil {
		return block
	}
	before, value, after := block[:at[2]], block[at[2]:at[3]], block[at[3]:]
	if yamlValue().MatchString(value + after) {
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
	opening := frontMatterStart().FindString(text)
	if opening == "" {
		return head, strings.TrimSpace(text), nil
	}
	skipped, text := strings.Count(opening, "\n"), text[len(opening):]
	end := frontMatterEnd().FindStringIndex(text)
	if end == nil {
		return head, "", fmt.Errorf("%s:%d: the front matter has no closing ---", path, skipped)
	}
	block := strings.Repeat("\n", skipped) + text[:end[0]] // so that errors have the right line numbers
	// Text from a web page has no-break spaces, which YAML does not take for spaces.
	block = strings.ReplaceAll(block, "\u00a0", " ")
	if hint := hintLine().FindStringSubmatch(block); hint != nil {
		head.Hint = strings.Trim(hint[1], `"'`)
	}
	for line := range strings.Lines(block) {
		if match := keyLine().FindStringSubmatch(line); match != nil {
			head.keys = append(head.keys, plainKey(match[1]))
		}
	}
	block = globsValue().ReplaceAllStringFunc(block, func(lines string) string {
		head.Globs += globsValue().FindStringSubmatch(lines)[1]
		return strings.Repeat("\n", strings.Count(lines, "\n"))
	})
	block = quoteDescription(hintLine().ReplaceAllString(block, ""))
	if err = head.decode(path, block); err != nil {
		err = head.decode(path, repairYAML(block))
	}
	head.Description = strings.Join(strings.Fields(head.Description), " ")
	return head, strings.TrimSpace(text[end[1]:]), err
}

func (f *frontMatter) decode(path, block string) error {
	var keys map[string]json.RawMessage
	if err := (yamlfile.File{Name: path, Data: []byte(block)}).Decode(&keys); err != nil {
		return err
	}
	for key, value := range keys {
		if into := f.field(key); into != nil && json.Unmarshal(value, into) != nil {
			*into = string(value)
		}
	}
	return nil
}

// repairYAML is for front matter that is not valid YAML, but that other programs accept. It blanks the
// keys that belay does not use, and quotes a list of tools. Each line keeps its number.
func repairYAML(block string) string {
	lines, foreign := strings.Split(block, "\n"), false
	for i, line := range lines {
		if match := keyLine().FindStringSubmatch(line); match != nil {
			key, value := match[1], match[2]
			foreign = new(frontMatter).field(key) == nil
			if strings.HasSuffix(strings.ToLower(key), "tools") && isPlainText(value) {
				value, _, _ = strings.Cut(value, " #")
				value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
			}
			lines[i] = key + ": " + value
		}
		if foreign {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}

// isPlainText reports whether a key's line has a value that was not written as YAML.
func isPlainText(value string) bool {
	return value != "" && !strings.ContainsAny(value[:1], "#[") && !yamlValue().MatchString(value+"\n")
}
