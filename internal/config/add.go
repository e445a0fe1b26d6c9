package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	path := paths.Resolve(dirs.File())
	data, err := paths.ReadRegular(path, maxOwnFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, err := Defaults().parse(dirs.File(), "", data)
	if err != nil {
		return err
	}
	if _, taken := before.MCPServers[name]; taken {
		return fmt.Errorf("%s has a server %q already", dirs.File(), name)
	}
	text := string(plaintext.Decode(data))
	if tree, notJSON := hujson.Parse([]byte(text)); notJSON == nil {
		data, err = addToJSON(tree, name, entry)
	} else {
		data, err = addToYAML(text, name, entry)
	}
	if err == nil {
		_, err = Defaults().parse(dirs.File(), "", data)
	}
	if err != nil {
		return fmt.Errorf("add the server: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.WriteSynced(path, data)
}

func addToJSON(tree hujson.Value, name string, entry NewServer) ([]byte, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	op := operation{"add", "/" + serversKey, map[string]NewServer{name: entry}}
	if tree.Find(op.Path) != nil {
		op.Path, op.Value = op.Path+"/"+pointerEscaped(name), entry
	}
	patch, err := json.Marshal([]operation{op})
	if err == nil {
		err = tree.Patch(patch)
	}
	return tree.Pack(), err
}

// pointerEscaped escapes a name for use in a JSON pointer.
func pointerEscaped(name string) string {
	return strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
}

func addToYAML(text, name string, entry NewServer) ([]byte, error) {
	var doc, added yaml.Node
	if err := errors.Join(yaml.Unmarshal([]byte(text), &doc), added.Encode(map[string]map[string]NewServer{serversKey: {name: entry}})); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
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
		err := encoder.Encode(&doc)
		return out.Bytes(), err
	}
	if text != "" {
		out.WriteString(strings.TrimRight(text, "\r\n") + "\n")
	}
	err := encoder.Encode(&added)
	return out.Bytes(), err
}
