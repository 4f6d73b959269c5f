package dbtcontext

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// column is dbt's Column object.
type column struct {
	classes                *classes
	name, dtype            string
	size, precision, scale jinja.Value // nil is None
	// untrusted is set when the type came from a catalog, which spells types its own way.
	untrusted *Trace
}

func (f *classes) translateType(dtype string) string {
	dtype = cmp.Or(f.typeLabels[strings.ToUpper(dtype)], dtype)
	if f.LowerCase {
		return strings.ToLower(dtype)
	}
	return dtype
}

func (f *classes) numericType(dtype string, precision, scale jinja.Value) string {
	dtype = cmp.Or(f.Columns.NumericType, dtype)
	if f.Columns.UnsizedTypes || !given(precision) || !given(scale) {
		return dtype
	}
	return dtype + "(" + printed(precision) + "," + printed(scale) + ")"
}

func printed(value jinja.Value) string {
	text, _ := jinja.ToStr(value)
	return text
}

// columnClass is api.Column.
func (c *context) columnClass() jinja.Value {
	construct := function("Column", func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
		if c.classes.Columns.Records && args[2] != nil {
			return nil, jinja.Unsupportedf("it makes a Column with fields")
		}
		return &column{classes: c.classes, name: printed(args[0]), dtype: printed(args[1]), size: args[2], precision: args[3], scale: args[4]}, nil
	}, "column", "dtype", "char_size?", "numeric_precision?", "numeric_scale?")
	return callableObject{object{"type", c.columnClassAttr}, construct.(jinja.Callable).Call}
}

func (c *context) columnClassAttr(name string) (jinja.Value, error) {
	switch name {
	case "create":
		return textFunction(name, func(name string, args []jinja.Value) (jinja.Value, error) {
			return &column{classes: c.classes, name: name, dtype: c.classes.translateType(printed(args[1]))}, nil
		}, "name", "label_or_dtype"), nil
	case "from_description":
		return textFunction(name, func(name string, args []jinja.Value) (jinja.Value, error) {
			if dtype := printed(args[1]); sizedType.MatchString(dtype) && !c.classes.Columns.UnsizedTypes {
				return c.describedColumn(name, dtype), nil
			}
			return nil, jinja.Unsupportedf("Column.from_description of %s", printed(args[1]))
		}, "name", "raw_data_type"), nil
	}
	return c.classes.columnStatic(name)
}

func (f *classes) columnStatic(name string) (jinja.Value, error) {
	switch name {
	case "translate_type":
		return textFunction(name, func(dtype string, _ []jinja.Value) (jinja.Value, error) {
			return jinja.Str(f.translateType(dtype)), nil
		}, "dtype"), nil
	case "string_type":
		return function(name, func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
			return jinja.Str("character varying(" + printed(args[0]) + ")"), nil
		}, "size"), nil
	case "numeric_type":
		return textFunction(name, func(dtype string, args []jinja.Value) (jinja.Value, error) {
			return jinja.Str(f.numericType(dtype, args[1], args[2])), nil
		}, "dtype", "precision", "scale"), nil
	}
	return nil, jinja.Unsupportedf("it reads %s of a Column", name)
}

var sizedType = regexp.MustCompile(`^([\w ]+)(?:\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?$`)

func (c *context) describedColumn(name, dtype string) *column {
	described := &column{classes: c.classes, name: name, dtype: dtype}
	if parts := sizedType.FindStringSubmatch(dtype); parts != nil && parts[2] != "" {
		first, _ := strconv.Atoi(parts[2])
		second, _ := strconv.Atoi(parts[3])
		described.dtype = parts[1]
		if parts[3] == "" {
			described.size = jinja.Int(first)
		} else {
			described.precision, described.scale = jinja.Int(first), jinja.Int(second)
		}
	}
	return described
}

func (c *column) Type() string { return "Column" }

// typeFamilies lists, per test, the types that pass it, unless the adapter has its own list.
var typeFamilies = map[string]string{
	"is_string":  "text,character varying,character,varchar",
	"is_float":   "real,float4,float,double precision,float8,double",
	"is_integer": "smallint,integer,bigint,smallserial,serial,bigserial,int2,int4,int8,serial2,serial4,serial8",
	"is_numeric": "numeric,decimal",
}

func (c *column) is(test string) bool {
	family, own := c.classes.Columns.TypeFamilies[test]
	if !own {
		family = strings.Split(typeFamilies[test], ",")
	}
	return slices.Contains(family, strings.ToLower(c.dtype))
}

func (c *column) stringSize() jinja.Value {
	if c.dtype != "text" && given(c.size) {
		return c.size
	}
	return jinja.Int(cmp.Or(c.classes.Columns.StringSize, 256))
}

func (c *column) dataType() string {
	switch lower := strings.ToLower(c.dtype); {
	case c.classes.Quote == "`", c.classes.Columns.KeepsUnsizedText && (lower == "text" || (lower == "character varying" && !given(c.size))):
		return c.dtype
	case c.is("is_string"):
		return "character varying(" + printed(c.stringSize()) + ")"
	case c.is("is_numeric"):
		return c.classes.numericType(c.dtype, c.precision, c.scale)
	}
	return c.dtype
}

func (c *column) Attr(name string) (jinja.Value, error) {
	switch name {
	case "name", "column":
		return jinja.Str(c.name), nil
	case "quoted":
		return jinja.Str(c.classes.Quote + c.name + c.classes.Quote), nil
	}
	if c.untrusted != nil {
		note(&c.untrusted.Assumed, "it reads the types of columns, which catalog.json spells otherwise than the adapter may")
	}
	switch name {
	case "dtype":
		return jinja.Str(c.dtype), nil
	case "data_type", "expanded_data_type":
		return jinja.Str(c.dataType()), nil
	case "char_size":
		return firstValue(c.size, jinja.None), nil
	case "numeric_precision":
		return firstValue(c.precision, jinja.None), nil
	case "numeric_scale":
		return firstValue(c.scale, jinja.None), nil
	case "is_string", "is_float", "is_integer", "is_numeric":
		return constant(name, jinja.Bool(c.is(name))), nil
	case "is_number":
		return constant(name, jinja.Bool(c.is("is_integer") || c.is("is_numeric") || c.is("is_float"))), nil
	case "string_size":
		if !c.is("is_string") {
			return failing(name, jinja.Errorf("DbtRuntimeError", "string_size() of a column that is not a string")), nil
		}
		return constant(name, c.stringSize()), nil
	case "literal":
		return function(name, func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
			value, err := jinja.ToStr(args[0])
			if c.classes.Quote == "`" {
				return jinja.Str(fmt.Sprintf("cast(%s as %s)", value, c.dtype)), err
			}
			return jinja.Str(value + "::" + c.dataType()), err
		}, "value"), nil
	}
	return c.classes.columnStatic(name)
}
