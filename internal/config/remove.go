package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// RemoveServer takes an entry out of the settings file, and keeps the rest with its
// comments. It changes nothing unless the file is valid before and after.
func RemoveServer(dirs Dirs, name string) error {
	path := paths.Resolve(dirs.File())
	data, err := paths.ReadRegular(path, maxOwnFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := Defaults().parse(dirs.File(), "", data)
	if err != nil {
		return err
	}
	if _, found := before.MCPServers[name]; !found {
		return fmt.Errorf("%s has no server %q; one that a project or an editor names is removed there", dirs.File(), name)
	}
	text := plaintext.Decode(data)
	if tree, notJSON := hujson.Parse(text); notJSON == nil {
		data, err = removeFromJSON(tree, name)
	} else {
		data, err = removeFromYAML(text, name)
	}
	if err != nil {
		return fmt.Errorf("remove the server: %w", err)
	}
	after, err := Defaults().parse(dirs.File(), "", data)
	if _, left := after.MCPServers[name]; err != nil || left {
		return fmt.Errorf("the server %q shares a YAML anchor with another part of %s; remove it there by hand", name, dirs.File())
	}
	return atomicfile.WriteSynced(path, data)
}

// holdsServers reports whether servers are read under a key, however it is spelled.
func holdsServers(key string) bool {
	key = strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(key))
	return key == "mcpservers" || key == "servers" || key == "contextservers"
}

func removeFromJSON(tree hujson.Value, name string) ([]byte, error) {
	type operation struct {
		Op   string `json:"op"`
		Path string `json:"path"`
	}
	operations := []operation{}
	if top, ok := tree.Value.(*hujson.Object); ok {
		for _, member := range top.Members {
			key, _ := member.Name.Value.(hujson.Literal) // a name is always one
			path := "/" + key.String() + "/" + pointerEscaped(name)
			if holdsServers(key.String()) && tree.Find(path) != nil {
				operations = append(operations, operation{"remove", path})
			}
		}
	}
	patch, err := json.Marshal(operations)
	if err == nil {
		err = tree.Patch(patch)
	}
	return tree.Pack(), err
}

func removeFromYAML(text []byte, name string) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	for _, top := range doc.Content {
		for i := 0; i+1 < len(top.Content); i += 2 {
			if holdsServers(top.Content[i].Value) {
				removeKey(top.Content[i], top.Content[i+1], name)
			}
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&doc)
	return out.Bytes(), err
}

// removeKey keeps the comments above and below the entry: they may be about others, or be
// an entry that is switched off. parent is the mapping's own key.
func removeKey(parent, mapping *yaml.Node, name string) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Value != name {
			continue
		}
		comments := joinComments(key.HeadComment, key.FootComment, mapping.Content[i+1].FootComment)
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
		switch {
		case i < len(mapping.Content):
			mapping.Content[i].HeadComment = joinComments(comments, mapping.Content[i].HeadComment)
		case i > 0:
			mapping.Content[i-2].FootComment = joinComments(mapping.Content[i-2].FootComment, comments)
		default:
			parent.FootComment = joinComments(comments, parent.FootComment)
			// Not "{}", to which the next entry would be added on one line.
			*mapping = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", LineComment: mapping.LineComment}
		}
		return
	}
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(c string) bool { return c == "" }), "\n")
}
