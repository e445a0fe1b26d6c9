package textedit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// maxYAML is the size of the largest YAML file that is checked: its parser is slow.
const maxYAML = 1 << 20

// Breaks returns why a JSON, YAML or notebook file does not parse after a change, if it did before or is
// new. So a template, which never parses, gets no complaint.
func Breaks(path, before, after string) error {
	var parsers []func(string) error
	switch strings.ToLower(filepath.Ext(path)) {
	case ".ipynb":
		parsers = append(parsers, parseJSON)
	case ".json":
		if before != "" { // a new file may be one of the many that allow comments
			parsers = append(parsers, parseJSON)
		}
		parsers = append(parsers, parseJSONWithComments)
	case ".jsonc":
		parsers = append(parsers, parseJSONWithComments)
	case ".yaml", ".yml":
		if max(len(before), len(after)) <= maxYAML {
			parsers = append(parsers, parseYAML)
		}
	}
	for _, parse := range parsers {
		if err := parse(after); err != nil && (before == "" || parse(before) == nil) {
			return err
		}
	}
	return nil
}

func parseJSON(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(max(syntax.Offset-1, 0), int64(len(text)))], "\n"), err)
	}
	return err
}

// maxBrackets keeps a parser that has no depth limit from overflowing the stack.
const maxBrackets = 100_000

func parseJSONWithComments(text string) error {
	if json.Valid([]byte(text)) || strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return nil
	}
	_, err := hujson.Parse([]byte(text))
	return err
}

func parseYAML(text string) error {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
