package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A place is a node and its path.
type place struct {
	node      *yaml.Node
	key, path string
	line      int
}

func (p place) elements() []place {
	elements := make([]place, len(p.node.Content))
	for i, n := range p.node.Content {
		elements[i] = place{node: n, path: fmt.Sprintf("%s[%d]", p.path, i), line: n.Line}
	}
	return elements
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// measure refuses anchors that contain themselves or expand without bound, so that later code needs no
// such check.
func (d *decoder) measure(n *yaml.Node, depth int) error {
	d.nodes++
	if d.nodes > maxNodes || depth > maxDepth {
		return d.fail(place{line: n.Line}, errors.New("the document is too large or too deep; does an anchor refer to itself?"))
	}
	for _, child := range resolve(n).Content {
		if err := d.measure(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// members lists a mapping's values: its own, then those that << merges in.
func (d *decoder) members(p place) ([]place, error) {
	p.node = resolve(p.node)
	if p.node.Kind != yaml.MappingNode {
		return nil, d.mismatch(p, "keys with values")
	}
	var members, merges []place
	lines := map[string]int{}
	for i := 0; i < len(p.node.Content); i += 2 {
		key, value := resolve(p.node.Content[i]), resolve(p.node.Content[i+1])
		m := place{value, key.Value, strings.TrimPrefix(p.path+"."+key.Value, "."), p.node.Content[i].Line}
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, d.mismatch(place{node: key, path: p.path, line: m.line}, "a key")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, place{node: value}.elements()...)
		case key.Tag == "!!merge":
			merges = append(merges, m)
		case lines[m.key] != 0 && d.Skipped != nil: // the last one wins, as in other JSON readers
			i := slices.IndexFunc(members, func(first place) bool { return first.key == m.key })
			d.Skipped(d.duplicate(members[i], m.line))
			members[i] = m
		case lines[m.key] != 0:
			return nil, d.duplicate(m, lines[m.key])
		default:
			lines[m.key] = m.line
			members = append(members, m)
		}
	}
	for _, merge := range merges {
		merge.path = p.path
		merged, err := d.members(merge)
		if err != nil {
			return nil, err
		}
		for _, m := range merged {
			if lines[m.key] == 0 {
				lines[m.key] = m.line
				members = append(members, m)
			}
		}
	}
	return members, nil
}

func (d *decoder) fail(p place, err error) *Error {
	return &Error{File: d.Name, Line: p.line, Path: p.path, Err: err}
}

func (d *decoder) duplicate(p place, first int) error {
	return d.fail(p, fmt.Errorf("duplicate key, also on line %d; keep one of them", first))
}

// mismatch does not quote the value, which may be a misplaced secret.
func (d *decoder) mismatch(p place, want string) error {
	found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values"}
	return d.fail(p, fmt.Errorf("expected %s, found %s", want, found[p.node.Kind]))
}
