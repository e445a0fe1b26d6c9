package yamlfile

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

type sample struct {
	Name    string
	On      bool
	Size    int
	Steps   uint32
	Cost    float64
	MaxWait time.Duration
	List    []string
	Raw     json.RawMessage
}

func TestSpellingsOfOneFile(t *testing.T) {
	const plain = "name: 1.10\non: true\nmaxWait: 90s\nraw: {b: 9007199254740993, a: [x, ~]}\n"
	want := sample{Name: "1.10", On: true, Size: 7, MaxWait: 90 * time.Second, Raw: json.RawMessage(`{"b":9007199254740993,"a":["x",null]}`)}
	for _, text := range []string{
		plain,
		"\ufeff---\r\n" + strings.ReplaceAll(plain, "\n", "\r\n") + "size:\r\n---\r\n",
		"\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		strings.Replace(plain, "maxWait: 90s", "MAX_WAIT: 1 min 30 seconds", 1),
		"x-base: &base {name: other, on: yes}\n<<: *base\n" + strings.Replace(plain, "on: true\n", "", 1),
		"// note\n{\n\t\"name\": 1.10, \"on\": \"true\", \"maxWait\": 90,\n\t\"raw\": {\"b\": 9007199254740993, \"a\": [\"x\", null]},\n}",
	} {
		got := sample{Size: 7}
		if err := (File{Name: "f", Data: []byte(text)}).Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"on: true\nnmae: x":          `f:2: nmae: unknown key "nmae"; did you mean "name"?`,
		"name: a\nName: b":           "f:2: Name: duplicate key, also on line 1",
		"list:\n- a\n- [b]":          "f:3: list[1]: expected a single value, found a list",
		"\nmaxWait: soon":            `f:2: maxWait: "soon" is not a length of time`,
		"name:\u00a0a\non: 1":        "f:2: mapping values are not allowed in this context; line 1 has a no-break space",
		"steps: -1":                  "f:1: steps:",
		"cost: NaN":                  "f:1: cost:",
		"size: 128.000":              "f:1: size:",
		"list:\n\t- a":               "f:2: found character that cannot start any token; YAML is indented with spaces",
		"on: 1\nlist: [a\nname: b":   "f:2:",
		"{\n\"on\": 1\n\"size\": 2}": "f:3: invalid character",
		"{\n\"size\": true}":         "f:2: size:",
		"on: 1\nname: éé\xe9":        "f:2: this is not UTF-8",
		"on: 1\n---\non: 0":          "f:2: a second document",
		"raw: &a [*a]":               "f:1: the document is too large or too deep",
	} {
		err := File{Name: "f", Data: []byte(text)}.Decode(&sample{})
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestDeepJSONIsRefusedAndBracketsInTextDoNotCount(t *testing.T) {
	var got struct{ Raw json.RawMessage }
	for _, level := range []string{"[", `["]",`, "[/*]*/"} {
		err := File{Name: "f", Data: []byte(`{"raw":` + strings.Repeat(level, 1<<20))}.Decode(&got)
		if err == nil || !strings.Contains(err.Error(), "f:1: the document is too deep") {
			t.Errorf("%s: got %.200v", level, err)
		}
	}
	many := strings.Repeat("[", 300)
	if err := (File{Name: "f", Data: []byte(`{"raw": "\"` + many + `" /*` + many + `*/} //` + many)}).Decode(&got); err != nil {
		t.Error(err)
	}
}

func TestTooManyNodesAreRefusedUnparsed(t *testing.T) {
	// Each ends in a fault, which a parser would report in place of the size.
	for _, text := range []string{
		"raw: [" + strings.Repeat("1,", maxNodes+1) + "}",
		"raw:\n" + strings.Repeat("- 1\n", maxNodes+1) + "}",
		`{"raw": {` + strings.Repeat(`"a":1,`, maxNodes/2+1) + "]",
	} {
		if err := (File{Name: "f", Data: []byte(text)}).Decode(&sample{}); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%.20q: got %.200v", text, err)
		}
	}
	if err := (File{Name: "f", Data: []byte(`{"name": "\"` + strings.Repeat(",", maxNodes+1) + `"}`)}).Decode(&sample{}); err != nil {
		t.Errorf("commas in a string: %v", err)
	}
}
