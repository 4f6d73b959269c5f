package manifest

import (
	"math/big"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// FromJSON returns what Python's json.loads gives for a valid JSON value.
func FromJSON(value gjson.Result) jinja.Value {
	switch {
	case value.IsObject():
		dict := jinja.NewDict()
		for key, item := range value.All() {
			dict.SetStr(key.Str, FromJSON(item))
		}
		return dict
	case value.IsArray():
		list := jinja.NewList()
		for item := range value.Values() {
			list.Items = append(list.Items, FromJSON(item))
		}
		return list
	case value.IsBool():
		return jinja.Bool(value.Bool())
	case value.Type == gjson.String:
		return jinja.Str(value.Str)
	case value.Type == gjson.Number:
		if n, ok := new(big.Int).SetString(strings.TrimSpace(value.Raw), 10); ok {
			return jinja.NewInt(n)
		}
		return jinja.Float(value.Num)
	}
	return jinja.None
}

// Plain returns v as the values that encoding/json decodes to. What JSON has
// no type for becomes its text.
func Plain(v jinja.Value) (any, error) {
	switch v := v.(type) {
	case jinja.NoneType:
		return nil, nil
	case jinja.Bool:
		return bool(v), nil
	case jinja.Int:
		return float64(v), nil
	case jinja.Float:
		return float64(v), nil
	case jinja.Undefined:
		return nil, v.Err()
	case *jinja.List, jinja.Tuple:
		plain := []any{}
		for _, item := range listOf(v) {
			converted, err := Plain(item)
			if err != nil {
				return nil, err
			}
			plain = append(plain, converted)
		}
		return plain, nil
	case *jinja.Dict:
		plain := map[string]any{}
		for key, item := range v.All() {
			var err error
			if plain[text(key)], err = Plain(item); err != nil {
				return nil, err
			}
		}
		return plain, nil
	}
	return jinja.ToStr(v)
}

// MapStrings returns a copy of v in which each string has been through change.
func MapStrings(v jinja.Value, change func(string) (jinja.Value, error)) (jinja.Value, error) {
	switch v := v.(type) {
	case jinja.Str:
		return change(string(v))
	case *jinja.List:
		list := jinja.NewList()
		for _, item := range v.Items {
			changed, err := MapStrings(item, change)
			if err != nil {
				return nil, err
			}
			list.Items = append(list.Items, changed)
		}
		return list, nil
	case *jinja.Dict:
		dict := jinja.NewDict()
		for key, item := range v.All() {
			changed, err := MapStrings(item, change)
			if err == nil {
				err = dict.Set(key, changed)
			}
			if err != nil {
				return nil, err
			}
		}
		return dict, nil
	}
	return v, nil
}

// listOf returns a list's items, nothing for None, and any other value alone.
func listOf(v jinja.Value) []jinja.Value {
	switch v := v.(type) {
	case nil, jinja.NoneType:
		return nil
	case *jinja.List:
		return v.Items
	case jinja.Tuple:
		return v
	}
	return []jinja.Value{v}
}

// at follows keys into nested dicts, and returns nil where one is missing.
func at(v jinja.Value, keys ...string) jinja.Value {
	for _, key := range keys {
		dict, ok := v.(*jinja.Dict)
		if !ok || dict == nil {
			return nil
		}
		v, _ = dict.GetStr(key)
	}
	return v
}

func dictAt(v jinja.Value, keys ...string) *jinja.Dict {
	dict, _ := at(v, keys...).(*jinja.Dict)
	return orEmpty(dict)
}

func orEmpty(dict *jinja.Dict) *jinja.Dict {
	if dict == nil {
		return jinja.NewDict()
	}
	return dict
}

// text returns a scalar as Python prints it, and "" for a missing one.
func text(v jinja.Value) string {
	if v == nil || v.Type() == "NoneType" {
		return ""
	}
	printed, _ := jinja.ToStr(v)
	return printed
}

func update(dict, from *jinja.Dict) {
	for key, value := range orEmpty(from).All() {
		_ = dict.Set(key, value) // it was a key already, so it can be one
	}
}
