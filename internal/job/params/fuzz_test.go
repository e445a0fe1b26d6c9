package params

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func FuzzAValueStaysOneWord(f *testing.F) {
	var set Set
	if err := json.Unmarshal([]byte(`{"v":"string"}`), &set); err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{"a b", "{{v}}", "-x", "$(x)", "a\n", "null", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		value = string([]rune(value)) // as JSON has it
		arguments, _ := json.Marshal(map[string]string{"v": value})
		values, err := set.Bind(arguments)
		if err != nil {
			t.Fatal(err)
		}
		argv, err := set.Argv([]string{"make", "{{v}}", "x={{ v }}"}, values)
		if refuse := strings.HasPrefix(value, "-") || strings.Contains(value, "\x00"); refuse != (err != nil) || !refuse && !slices.Equal(argv, []string{"make", value, "x=" + value}) {
			t.Errorf("got %q, %v", argv, err)
		}
		if _, err := set.Argv([]string{"sh", "-c", "echo {{v}}"}, values); err == nil && strings.ContainsAny(value, " \t\n$`;&|<>()'\"\\*?[{~#!") {
			t.Error("a shell would read it")
		}
	})
}

func FuzzParam(f *testing.F) {
	for _, seed := range []string{`"integer"`, `{"enum":["a"],"default":"a","required":false}`, `{"required":["a"],"ask":"?"}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		var p Param
		if json.Unmarshal([]byte(schema), &p) != nil || p.Validate() != nil {
			return
		}
		set := Set{"v": p}
		if _, err := set.Bind(nil); !json.Valid(set.Schema()) || (err != nil) != p.needed() {
			t.Errorf("got the schema %s and, without arguments, %v", set.Schema(), err)
		}
	})
}
