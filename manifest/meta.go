package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// meta is meta.dbtpart as a model declares it.
type meta struct {
	Grain, Column, Begin  string
	Timezone, WeekStart   string
	RunAtColumn           string
	Batchable, Repeatable bool
	// Keep and Watch are nil unless declared.
	Keep, Watch *partition.Age
	Lookback    *int
	Vars, Env   map[string]string
	Reads       map[string]partition.Margin
	Writes      *partition.Margin
}

const metaKeys = "grain, column, begin, keep, lookback, watch, vars, env, reads, writes, timezone, week_start, run_at_column, batchable, repeatable, ignore, enabled and scope"

// readMeta lays a block over m.
func readMeta(raw gjson.Result, m meta) (meta, error) {
	if raw.Type == gjson.Null || raw.Type == gjson.True {
		return m, nil
	}
	texts := map[string]*string{
		"grain": &m.Grain, "column": &m.Column, "begin": &m.Begin,
		"timezone": &m.Timezone, "week_start": &m.WeekStart, "run_at_column": &m.RunAtColumn,
	}
	err := eachKey(raw, func(key string, value gjson.Result) (err error) {
		switch key {
		case "lookback":
			m.Lookback = new(int)
			*m.Lookback, err = readCount(value)
		case "keep":
			m.Keep, err = readAge(value)
			if err == nil && (m.Keep == nil || (m.Keep.Count == 0 && value.Type != gjson.False)) {
				err = errors.New(": it must be a length of time above zero, such as 90d, or false")
			}
		case "watch":
			m.Watch, err = readAge(value)
		case "vars":
			m.Vars, err = readFormats(value)
		case "env":
			m.Env, err = readFormats(value)
		case "reads":
			m.Reads = map[string]partition.Margin{}
			err = eachKey(value, func(name string, margin gjson.Result) (err error) {
				m.Reads[name], err = readMargin(margin)
				return err
			})
		case "writes":
			m.Writes = new(partition.Margin)
			*m.Writes, err = readMargin(value)
		case "ignore": // read by check
			if value.Type != gjson.String && !value.IsArray() {
				err = errors.New(": it must be a list of the rules of `dbtpart check`")
			}
		case "enabled":
			if !value.IsBool() && value.Str != enabledAuto {
				err = errors.New(": it must be true, false or " + enabledAuto)
			}
		case "scope", "batchable", "repeatable":
			if !value.IsBool() {
				err = errors.New(": it must be true or false")
			} else if key == "batchable" {
				m.Batchable = value.Bool()
			} else if key == "repeatable" {
				m.Repeatable = value.Bool()
			}
		default:
			if texts[key] == nil {
				return errors.New(" is not a known key; the keys are " + metaKeys)
			}
			*texts[key] = value.String()
			if value.Type == gjson.JSON {
				err = errors.New(": it must be one value, not a list or a dictionary")
			}
		}
		return err
	})
	if err != nil {
		return m, fmt.Errorf("meta.dbtpart%w", err)
	}
	return m, nil
}

// eachKey calls read for each key of an object, and puts the key before an
// error, whose text must therefore start with a separator.
func eachKey(object gjson.Result, read func(key string, value gjson.Result) error) error {
	if !object.IsObject() {
		return fmt.Errorf(": it must be a dictionary, not %s", object.Raw)
	}
	for key, value := range object.All() {
		if value.Type == gjson.Null {
			continue
		}
		if err := read(key.Str, value); err != nil {
			return fmt.Errorf(".%s%w", key.Str, err)
		}
	}
	return nil
}

func readCount(value gjson.Result) (int, error) {
	count, err := strconv.Atoi(value.String())
	if err != nil || count < 0 || count > partition.MaxPartitionsPerModel {
		return 0, fmt.Errorf(": it must be a whole number from 0 to %d, not %s", partition.MaxPartitionsPerModel, value.Raw)
	}
	return count, nil
}

// readAge takes false for none, and true for the default.
func readAge(value gjson.Result) (*partition.Age, error) {
	switch {
	case value.Type == gjson.True:
		return nil, nil
	case value.Type == gjson.False, strings.EqualFold(value.Str, "off"), strings.EqualFold(value.Str, "false"):
		return &partition.Age{}, nil
	}
	age, err := partition.ParseAge(value.String())
	if err != nil {
		return nil, fmt.Errorf(": %w", err)
	}
	return &age, nil
}

func readMargin(raw gjson.Result) (margin partition.Margin, err error) {
	err = eachKey(raw, func(key string, value gjson.Result) (err error) {
		switch key {
		case "before":
			margin.Before, err = readCount(value)
		case "after":
			margin.After, err = readCount(value)
		default:
			err = errors.New(" is not a known key; the keys are before and after")
		}
		return err
	})
	return margin, err
}

func readFormats(raw gjson.Result) (map[string]string, error) {
	formats := map[string]string{}
	return formats, eachKey(raw, func(name string, value gjson.Result) error {
		formats[name] = value.Str
		if value.Type != gjson.String {
			return errors.New(`: it must be a format in quotes, such as "{start:%Y-%m-%d}"`)
		}
		return nil
	})
}

func parseBindings(key string, formats map[string]string, grain partition.Grain) ([]Binding, error) {
	var bindings []Binding
	for _, name := range slices.Sorted(maps.Keys(formats)) {
		format, err := partition.ParseFormat(formats[name], grain)
		if key == "env" && strings.HasPrefix(name, SecretPrefix) {
			err = errors.New("dbt keeps such a variable out of SQL")
		}
		if err != nil {
			return nil, fmt.Errorf("meta.dbtpart.%s.%s: %w", key, name, err)
		}
		bindings = append(bindings, Binding{name, format})
	}
	return bindings, nil
}
