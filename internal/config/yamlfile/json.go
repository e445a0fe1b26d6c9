package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// A jsonTree turns parsed JSON into YAML's nodes, so that one decoder serves both.
type jsonTree struct {
	text             []byte
	offset, newlines int // how far lines have been counted
}

func (t *jsonTree) node(v hujson.Value) *yaml.Node {
	t.newlines += bytes.Count(t.text[t.offset:v.StartOffset], []byte("\n"))
	t.offset = v.StartOffset
	n := &yaml.Node{Line: t.newlines + 1}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		for _, member := range v.Members {
			n.Content = append(n.Content, t.node(member.Name), t.node(member.Value))
		}
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, t.node(element))
		}
	case hujson.Literal:
		n.Kind, n.Value = yaml.ScalarNode, v.String()
		if v.Kind() == '"' {
			n.Tag = "!!str"
		}
	}
	return n
}

// appendJSON writes a node as JSON, with its keys in order and its numbers exact.
func (d *decoder) appendJSON(out []byte, p place) ([]byte, error) {
	p.node = resolve(p.node)
	if p.node.Kind == yaml.ScalarNode {
		return append(out, scalarJSON(p.node)...), nil
	}
	brackets, children := "[]", p.elements()
	var err error
	if p.node.Kind == yaml.MappingNode {
		brackets = "{}"
		children, err = d.members(p)
		if err != nil {
			return nil, err
		}
	}
	out = append(out, brackets[0])
	for i, child := range children {
		if i > 0 {
			out = append(out, ',')
		}
		if p.node.Kind == yaml.MappingNode {
			out = append(append(out, quote(child.key)...), ':')
		}
		out, err = d.appendJSON(out, child)
		if err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

func scalarJSON(n *yaml.Node) []byte {
	switch n.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		if json.Valid([]byte(n.Value)) {
			return []byte(n.Value)
		}
		var value any // spelled in YAML's own way, such as ~, True or 0x1F
		if n.Decode(&value) == nil {
			if data, err := json.Marshal(value); err == nil {
				return data
			}
		}
	}
	return quote(n.Value)
}

func quote(s string) []byte {
	data, _ := json.Marshal(s) // a string always has a JSON form
	return data
}

const maxDepth = 200

// nesting matches a bracket, or a string or comment in which none counts.
var nesting = regexp.MustCompile(`(?s)[\[\]{}]|"(?:[^"\\]|\\.)*"?|//[^\n]*|/\*.*?(?:\*/|$)`)

// parseJSON checks the depth first: hujson would overflow the stack, which ends the process.
func parseJSON(text []byte) (hujson.Value, error) {
	for at, depth := 0, 0; at < len(text); {
		found := nesting.FindIndex(text[at:])
		if found == nil {
			break
		}
		switch text[at+found[0]] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		at += found[1]
		if depth > maxDepth {
			return hujson.Value{}, fmt.Errorf("line %d: the document is too deep: the limit is %d levels", 1+bytes.Count(text[:at], []byte("\n")), maxDepth)
		}
	}
	return hujson.Parse(text)
}
