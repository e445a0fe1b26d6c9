package yamlfile

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/belay/belay/internal/plaintext"
)

type field struct {
	key   string
	index []int
}

type fields []field

func fieldsOf(t reflect.Type) fields {
	var all fields
	for _, f := range reflect.VisibleFields(t) {
		if tag := f.Tag.Get("yaml"); f.IsExported() && !f.Anonymous && tag != "-" && !strings.HasPrefix(tag, ",") {
			all = append(all, field{cmp.Or(tag, strings.ToLower(f.Name[:1])+f.Name[1:]), f.Index})
		}
	}
	return all
}

// find returns the field for a key, or an error that suggests the nearest.
func (all fields) find(key string) (field, error) {
	var keys []string
	nearest, least := "", len(key)/3+2
	for _, f := range all {
		d := plaintext.Distance(fold(key), fold(f.key))
		if d == 0 {
			return f, nil
		}
		if d < least {
			nearest, least = f.key, d
		}
		keys = append(keys, f.key)
	}
	if nearest != "" {
		return field{}, fmt.Errorf("unknown key %q; did you mean %q?", key, nearest)
	}
	return field{}, fmt.Errorf("unknown key %q; the keys here are %s", key, strings.Join(keys, ", "))
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(key string) string { return separators.Replace(strings.ToLower(key)) }
