package yamlfile

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

type decoder struct {
	File
	nodes int // counted by measure
}

func (d *decoder) value(p place, v reflect.Value) error {
	p.node = resolve(p.node)
	if isNull(p.node) {
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	err := d.fill(p, v)
	if validator, ok := v.Addr().Interface().(Validator); ok && err == nil {
		if invalid := validator.Validate(); invalid != nil {
			err = d.fail(p, invalid)
		}
	}
	if fault, ok := errors.AsType[*Error](err); ok && (fault.expanding || d.Skipped != nil) {
		if entry, ok := v.Addr().Interface().(Disabler); ok {
			entry.Disable(err)
			return nil
		}
	}
	return err
}

func (d *decoder) fill(p place, v reflect.Value) (err error) {
	switch target := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*target, err = d.appendJSON(nil, p)
		return err
	case encoding.TextUnmarshaler:
		if p.node.Kind == yaml.ScalarNode || v.Kind() == reflect.Struct && len(fieldsOf(v.Type())) == 0 {
			return d.scalar(p, v)
		}
	case json.Unmarshaler:
		data, err := d.appendJSON(nil, p)
		if err != nil {
			return err
		}
		if err := target.UnmarshalJSON(data); err != nil {
			return d.fail(p, err)
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Struct:
		return d.structure(p, v)
	case reflect.Map:
		return d.mapping(p, v)
	case reflect.Slice:
		return d.list(p, v)
	default:
		return d.scalar(p, v)
	}
}

func (d *decoder) structure(p place, v reflect.Value) error {
	if whole, ok := wholeField(v, p.node.Kind); ok {
		return d.value(p, whole)
	}
	members, err := d.members(p)
	if err != nil {
		return err
	}
	fields := fieldsOf(v.Type())
	lines := map[string]int{}
	for _, m := range members {
		field, err := fields.find(m.key)
		switch {
		case err != nil && (m.key == "$schema" || strings.HasPrefix(m.key, "x-")):
			continue // such a key is for editors, or holds YAML anchors
		case err != nil && d.Skipped != nil:
			d.Skipped(d.fail(m, err))
			continue
		case err != nil:
			return d.fail(m, err)
		case lines[field.key] != 0:
			return d.duplicate(m, lines[field.key])
		}
		lines[field.key] = m.line
		if err := d.value(m, v.FieldByIndex(field.index)); err != nil && !d.tolerates(err) {
			return err
		}
	}
	return nil
}

// wholeField returns the field that takes a struct's whole value when that is a
// list or a mapping, for what people write in several shapes.
func wholeField(v reflect.Value, kind yaml.Kind) (reflect.Value, bool) {
	for f, value := range v.Fields() {
		if tag := f.Tag.Get("yaml"); tag == ",list" && kind == yaml.SequenceNode || tag == ",map" && kind != yaml.SequenceNode {
			return value, true
		}
	}
	return reflect.Value{}, false
}

func (d *decoder) mapping(p place, v reflect.Value) error {
	members, err := d.members(p)
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, m := range members {
		element := reflect.New(v.Type().Elem()).Elem()
		if isNull(m.node) && element.Kind() == reflect.Struct {
			m.node = &yaml.Node{Kind: yaml.MappingNode} // an empty entry is validated too
		}
		if err := d.value(m, element); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(m.key).Convert(v.Type().Key()), element)
	}
	return nil
}

func (d *decoder) list(p place, v reflect.Value) error {
	if p.node.Kind != yaml.SequenceNode {
		return d.mismatch(p, "a list such as [a, b]")
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, len(p.node.Content)))
	for _, element := range p.elements() {
		item := reflect.New(v.Type().Elem()).Elem()
		if err := d.item(element, item); err == nil {
			v.Set(reflect.Append(v, item))
		} else if !d.tolerates(err) {
			return err
		}
	}
	return nil
}

func (d *decoder) item(p place, v reflect.Value) error {
	if isNull(resolve(p.node)) {
		return d.fail(p, errors.New("this item is empty; remove it, or put quotes around it"))
	}
	return d.value(p, v)
}

// tolerates hands an error to [File.Invalid], if there is one.
func (d *decoder) tolerates(err error) bool {
	if d.Invalid != nil {
		d.Invalid(err)
	}
	return d.Invalid != nil
}

func (d *decoder) scalar(p place, v reflect.Value) (err error) {
	if p.node.Kind != yaml.ScalarNode {
		return d.mismatch(p, "a single value")
	}
	text := p.node.Value
	if d.Expand != nil && v.Type() != reflect.TypeFor[Verbatim]() {
		text, err = d.Expand(text)
		if err != nil {
			fault := d.fail(p, err)
			fault.expanding = true
			return fault
		}
	}
	if err := setScalar(v, text); err != nil {
		return d.fail(p, err)
	}
	return nil
}
