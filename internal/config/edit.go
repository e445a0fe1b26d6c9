package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/belay/belay/internal/atomicfile"
	"github.com/belay/belay/internal/paths"
	"github.com/belay/belay/internal/plaintext"
)

// A NewServer is an entry that is to be written.
type NewServer struct {
	Type    string            `json:"type,omitempty"    yaml:"type,omitempty"`
	Command []string          `json:"command,omitempty" yaml:"command,omitempty,flow"`
	Env     map[string]string `json:"env,omitempty"     yaml:"env,omitempty"`
	URL     string            `json:"url,omitempty"     yaml:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty" yaml:"headers,omitempty"`
}

const serversKey = "mcpServers"

// AddServer adds an entry to the settings file, and keeps its comments. It
// changes nothing unless the file is valid before and after.
func AddServer(dirs Dirs, name string, entry NewServer) error {
	text, before, err := readOwnFile(dirs)
	if err != nil {
		return err
	}
	if _, taken := before.MCPServers[name]; taken {
		return fmt.Errorf("%s has a server %q already", dirs.File(), name)
	}
	if tree, notJSON := hujson.Parse(text); notJSON == nil {
		text, err = addToJSON(tree, name, entry)
	} else {
		text, err = addToYAML(text, name, entry)
	}
	if err == nil {
		_, err = Defaults().parse(dirs.File(), "", text)
	}
	if err != nil {
		return fmt.Errorf("add the server: %w", err)
	}
	path := paths.Resolve(dirs.File())
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteSynced(path, text)
}

// readOwnFile returns the text of the settings file, and what it says. A missing file is empty.
func readOwnFile(dirs Dirs) ([]byte, Settings, error) {
	data, err := paths.ReadRegular(paths.Resolve(dirs.File()), maxOwnFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, Settings{}, err
	}
	s, err := Defaults().parse(dirs.File(), "", data)
	return plaintext.Decode(data), s, err
}

// A patchOperation is one step of a JSON Patch.
type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func patchJSON(tree hujson.Value, operations ...patchOperation) ([]byte, error) {
	patch, err := json.Marshal(operations)
	if err == nil {
		err = tree.Patch(patch)
	}
	return tree.Pack(), err
}

func encodeYAML(doc *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(doc)
	return out.Bytes(), err
}

func addToJSON(tree hujson.Value, name string, entry NewServer) ([]byte, error) {
	op := patchOperation{"add", "/" + serversKey, map[string]NewServer{name: entry}}
	if tree.Find(op.Path) != nil {
		op.Path, op.Value = op.Path+"/"+pointerEscaped(name), entry
	}
	return patchJSON(tree, op)
}

// pointerEscaped escapes a name for use in a JSON pointer.
func pointerEscaped(name string) string {
	return strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
}

func addToYAML(text []byte, name string, entry NewServer) ([]byte, error) {
	var doc, added yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &doc), added.Encode(map[string]map[string]NewServer{serversKey: {name: entry}})); err != nil {
		return nil, err
	}
	var top []*yaml.Node
	if len(doc.Content) > 0 {
		top = doc.Content[0].Content
	}
	for i := 0; i+1 < len(top); i += 2 {
		if !strings.EqualFold(top[i].Value, serversKey) {
			continue
		}
		if servers := top[i+1]; servers.Kind == yaml.MappingNode {
			servers.Content = append(servers.Content, added.Content[1].Content...)
		} else {
			top[i+1] = added.Content[1]
		}
		return encodeYAML(&doc)
	}
	if len(text) > 0 {
		text = append(bytes.TrimRight(text, "\r\n"), '\n')
	}
	servers, err := encodeYAML(&added)
	return append(text, servers...), err
}

// RemoveServer takes an entry out of the settings file, and keeps the rest with its
// comments. It changes nothing unless the file is valid before and after.
func RemoveServer(dirs Dirs, name string) error {
	text, before, err := readOwnFile(dirs)
	if err != nil {
		return err
	}
	if _, found := before.MCPServers[name]; !found {
		return fmt.Errorf("%s has no server %q; one that a project or an editor names is removed there", dirs.File(), name)
	}
	if tree, notJSON := hujson.Parse(text); notJSON == nil {
		text, err = removeFromJSON(tree, name)
	} else {
		text, err = removeFromYAML(text, name)
	}
	if err != nil {
		return fmt.Errorf("remove the server: %w", err)
	}
	after, err := Defaults().parse(dirs.File(), "", text)
	if _, left := after.MCPServers[name]; err != nil || left {
		return fmt.Errorf("the server %q shares a YAML anchor with another part of %s; remove it there by hand", name, dirs.File())
	}
	return atomicfile.WriteSynced(paths.Resolve(dirs.File()), text)
}

// holdsServers reports whether servers are read under a key, however it is spelled.
func holdsServers(key string) bool {
	key = strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(key))
	return key == "mcpservers" || key == "servers" || key == "contextservers"
}

func removeFromJSON(tree hujson.Value, name string) ([]byte, error) {
	operations := []patchOperation{}
	if top, ok := tree.Value.(*hujson.Object); ok {
		for _, member := range top.Members {
			key, _ := member.Name.Value.(hujson.Literal) // a name is always one
			path := "/" + key.String() + "/" + pointerEscaped(name)
			if holdsServers(key.String()) && tree.Find(path) != nil {
				operations = append(operations, patchOperation{Op: "remove", Path: path})
			}
		}
	}
	return patchJSON(tree, operations...)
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
	return encodeYAML(&doc)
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
