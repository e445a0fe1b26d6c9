package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/plaintext"
)

// parse returns the document's root, or nil if the file is blank.
func (f File) parse() (*yaml.Node, error) {
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	if err := f.checkSize(text); err != nil {
		return nil, err
	}
	// JSON goes first: YAML knows neither its comments nor all of its escapes.
	value, jsonErr := parseJSON(text)
	if jsonErr == nil {
		return (&jsonTree{text: text}).node(value), nil
	}
	root, err := parseYAML(text)
	if looksLikeJSON.Match(text) && (err != nil || !bytes.ContainsAny(text, "#'")) {
		// YAML would take a missing comma or quote for part of a value.
		err = jsonErr
	}
	if err != nil {
		return nil, f.syntaxError(text, err)
	}
	return root, nil
}

var looksLikeJSON = regexp.MustCompile(`^(\s|//.*|/\*(?s:.*?)\*/)*\{(\s|//.*)*"`)

// text returns the file as UTF-8 in which every line ends in a newline.
func (f File) text() ([]byte, error) {
	text := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(plaintext.Decode(f.Data))))
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, &Error{File: f.Name, Line: i + 1, Err: errors.New("this is not UTF-8 text; save the file as UTF-8")}
		}
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return text, nil
}

func parseYAML(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := documents.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, errors.New("line " + strconv.Itoa(doc.Line) + ": a second document starts here; remove the ---")
		default:
			root = doc.Content[0]
		}
	}
}

var position = regexp.MustCompile(`(?s)^(?:yaml: |hujson: )?(?:line (\d+)(?:, column \d+)?: )?(.*)`)

func (f File) syntaxError(text []byte, err error) error {
	match := position.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	lines := bytes.SplitAfter(text, []byte("\n"))
	if strings.HasPrefix(err.Error(), "yaml: ") {
		line = firstFault(lines, err)
	}
	line = min(max(line, 1), len(lines))
	return &Error{File: f.Name, Line: line, Err: errors.New(match[2] + advice(lines[:line]))}
}

// firstFault finds the first line with which the error appears. The parser itself names the start of the
// enclosing block, or no line at all.
func firstFault(lines [][]byte, fault error) int {
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		_, err := parseYAML(bytes.Join(lines[:last+1], nil))
		return err != nil && err.Error() == fault.Error()
	})
}

// advice names the likely mistake behind an error in the last of these lines.
func advice(lines [][]byte) string {
	line := string(lines[len(lines)-1])
	pasted := slices.IndexFunc(lines, func(l []byte) bool { return bytes.ContainsRune(l, '\u00a0') })
	switch {
	case strings.HasPrefix(line, "```"):
		return "; remove the Markdown fence"
	case pasted >= 0:
		return "; line " + strconv.Itoa(pasted+1) + " has a no-break space, which YAML does not take for a space"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "; YAML is indented with spaces, not tabs"
	case strings.Contains(line, `:\`):
		return "; write a Windows path in single quotes, or double its backslashes"
	case strings.Contains(line, "${"):
		return "; inside {…} or […], put quotes around a value with ${…}"
	}
	return ""
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

const maxNodes = 1 << 20

// checkSize estimates the number of nodes from the punctuation, because a parser would spend seconds and
// hundreds of megabytes before they could be counted.
func (f File) checkSize(text []byte) error {
	var (
		marks, depth int
		quoted       bool
	)
	for i := 0; i < len(text)-1 && depth <= maxDepth; i++ { // the parsers give up early on what is too deep
		switch c, next := text[i], text[i+1]; {
		case c == '\n':
			quoted = false // in YAML, a quote need not open a string
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' || c == ':' || (c == '-' || c == '?') && next <= ' ':
			marks++
		}
		if marks > maxNodes {
			line := 1 + bytes.Count(text[:i], []byte("\n"))
			return &Error{File: f.Name, Line: line, Err: fmt.Errorf("the document is too large: keep it under %d keys and values", maxNodes)}
		}
	}
	return nil
}
