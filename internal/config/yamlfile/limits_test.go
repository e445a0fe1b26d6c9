package yamlfile

import (
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Limit: File | YAML, with its aliases expanded | 200 levels, 1,048,576 nodes
func TestLimitsOfATree(t *testing.T) {
	leaf := &yaml.Node{Kind: yaml.ScalarNode}
	wide := func(nodes int) *yaml.Node {
		return &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Repeat([]*yaml.Node{{Kind: yaml.AliasNode, Alias: leaf}}, nodes-1)}
	}
	deep := func(levels int) *yaml.Node {
		n := leaf
		for range levels {
			n = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
		}
		return n
	}
	for tree, fits := range map[*yaml.Node]bool{wide(1 << 20): true, wide(1<<20 + 1): false, deep(200): true, deep(201): false} {
		var d decoder
		if err := d.measure(tree, 0); (err == nil) != fits {
			t.Errorf("after %d nodes: %v", d.nodes, err)
		}
	}
}
