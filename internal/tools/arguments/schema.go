package arguments

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A schema is the keywords of a JSON Schema that affect a value's type. The libraries are not used here,
// because they refuse a whole schema for one odd keyword, and servers send those.
type schema struct {
	Ref                           string `json:"$ref"`
	Type, Const                   json.RawMessage
	Enum                          []json.RawMessage
	AllOf, AnyOf, OneOf           []json.RawMessage
	Properties, PatternProperties map[string]json.RawMessage
	AdditionalProperties          json.RawMessage
	PrefixItems                   []json.RawMessage
	Items                         json.RawMessage
}

// A document is a tool's whole schema.
type document struct {
	root   json.RawMessage
	parsed map[string]*schema
	// budget is how many more schemas one lookup may visit, since references can loop.
	budget int
}

func newDocument(root json.RawMessage) *document {
	return &document{root: root, parsed: map[string]*schema{}}
}

// allowed returns the types that the value at path may have. In doubt, that is any.
func (d *document) allowed(path []step) kinds {
	d.budget = 1000
	allowed := d.allowedBy(d.root, path)
	if d.budget < 0 {
		return anything
	}
	return allowed
}

func (d *document) allowedBy(raw json.RawMessage, path []step) kinds {
	if string(raw) == "false" {
		return nothing
	}
	d.budget--
	if d.budget < 0 || raw == nil {
		return anything
	}
	s := d.parse(raw)
	allowed := s.types()
	if len(path) > 0 {
		if !s.admits(path[0]) {
			return nothing
		}
		allowed = d.allowedBy(s.member(path[0]), path[1:])
	}
	if s.Ref != "" {
		allowed &= d.allowedBy(d.resolve(s.Ref), path)
	}
	for _, part := range s.AllOf {
		allowed &= d.allowedBy(part, path)
	}
	return allowed & d.allowedByAny(s.AnyOf, path) & d.allowedByAny(s.OneOf, path)
}

func (d *document) allowedByAny(options []json.RawMessage, path []step) (allowed kinds) {
	if len(options) == 0 {
		return anything
	}
	for _, option := range options {
		allowed |= d.allowedBy(option, path)
	}
	return allowed
}

func (d *document) parse(raw json.RawMessage) *schema {
	s := d.parsed[string(raw)]
	if s == nil {
		s = new(schema)
		_ = json.Unmarshal(raw, s) // a keyword that cannot be read rules nothing out
		d.parsed[string(raw)] = s
	}
	return s
}

// resolve returns nil unless ref points into the document.
func (d *document) resolve(ref string) json.RawMessage {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	at := d.root
	for name := range jsontext.Pointer(pointer).Tokens() {
		var (
			members map[string]json.RawMessage
			items   []json.RawMessage
		)
		if json.Unmarshal(at, &members) == nil {
			at = members[name]
			continue
		}
		i, err := strconv.Atoi(name)
		if err != nil || json.Unmarshal(at, &items) != nil || i < 0 || i >= len(items) {
			return nil
		}
		at = items[i]
	}
	return at
}

// types returns what the schema's own keywords allow.
func (s *schema) types() kinds {
	names := make([]string, 1)
	if json.Unmarshal(s.Type, &names[0]) != nil {
		_ = json.Unmarshal(s.Type, &names) // else the one name is empty
	}
	var named, listed kinds
	for _, name := range names {
		named |= cmp.Or(kindsByName[name], anything)
	}
	for _, value := range s.Enum {
		listed |= kindOf(value)
	}
	if s.Const != nil {
		listed = kindOf(s.Const)
	}
	if listed&fraction != 0 { // 1.0 is 1 too
		listed |= integer
	}
	return cmp.Or(named, anything) & cmp.Or(listed, anything)
}

// admits reports whether the schema can describe the object or list that a step starts from. The options
// of a union are told apart by a constant member.
func (s *schema) admits(from step) bool {
	if from.object == nil {
		return s.types()&list != 0
	}
	for name, property := range s.Properties {
		var (
			want struct{ Const *string }
			got  string
		)
		if json.Unmarshal(property, &want) == nil && want.Const != nil && json.Unmarshal(from.object[name], &got) == nil && got != *want.Const {
			return false
		}
	}
	return s.types()&object != 0
}

// member returns the schema of the value that a step leads to, or nil.
func (s *schema) member(to step) json.RawMessage {
	if to.object == nil {
		return s.item(to.index)
	}
	if property, ok := s.Properties[to.name]; ok {
		return property
	}
	for pattern, property := range s.PatternProperties {
		if matches, err := regexp.MatchString(pattern, to.name); err != nil {
			return nil
		} else if matches {
			return property
		}
	}
	return s.AdditionalProperties
}

func (s *schema) item(index int) json.RawMessage {
	first, rest := s.PrefixItems, s.Items
	if rest != nil && kindOf(rest) == list { // a tuple, as older drafts write it
		first, rest = nil, nil
		_ = json.Unmarshal(s.Items, &first) // it is a list
	}
	if index < len(first) {
		return first[index]
	}
	return rest
}
