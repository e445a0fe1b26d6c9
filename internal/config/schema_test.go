package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/belay/belay/internal/config/yamlfile"
)

var update = flag.Bool("update", false, "write docs/settings.schema.json anew")

func TestShippedSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/settings.schema.json"
	want, err := json.MarshalIndent(yamlfile.SchemaOf[document](), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	if want = append(want, '\n'); *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is not what the types give (%v): run go test ./internal/config -update", path, err)
	}
}

func TestAnUntrustedFileHasEveryKey(t *testing.T) {
	own, project := yamlfile.SchemaOf[document]().Properties, yamlfile.SchemaOf[untrusted]().Properties
	for key := range own {
		if project[key] == nil {
			t.Errorf("%s is missing from %s", key, reflect.TypeFor[untrusted]())
		}
	}
}
