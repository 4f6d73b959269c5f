package warehouse

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Values holds the warehouse's SQL for comparing a SELECT's rows with a table's.
type Values struct {
	// Digest hashes some values into a whole number, of a type whose sum does not overflow. It tells NULL from ''.
	Digest func(values []string) string
	// Double names the type of an 8-byte float, and Singles, in lower case, those of 4 bytes.
	Double  string
	Singles []string
	// Canonical has a format for each type, in lower case, whose text would part equal values or join unequal ones.
	Canonical map[string]string
	// Families are what a table's description calls several types, so that nothing can be cast to them.
	Families []string

	// ColumnsOfQuery gives statements that read none of a query's rows. The last has a row for each of its
	// columns, with a name and a type. If there are several, they may leave something in the session.
	ColumnsOfQuery func(spec *Spec, query string) []string
	// TypeOf is set where those rows lack the type. It is a format that names the type of a value, even a null.
	TypeOf string
}

// DigestWith returns a Digest that puts the list of values in a format.
func DigestWith(format string) func([]string) string {
	return func(values []string) string { return fmt.Sprintf(format, strings.Join(values, ", ")) }
}

// NoRowsOf is a query with the columns of another, and no rows.
func NoRowsOf(query string) string { return "select * from (\n" + query + "\n) model_rows limit 0" }

// NullRowOf is a relation with the columns of a query, and one row of nulls.
func NullRowOf(query string) string {
	return "(select no_rows.* from (select 1 as one) one_row left join (" + NoRowsOf(query) + ") no_rows on true) null_row"
}

var (
	doubleTypes   = regexp.MustCompile(`(?i)^(double( precision)?|float(8|64))$`)
	floatTypes    = regexp.MustCompile(`(?i)^(real|float\d*|double( precision)?)$`)
	fractionTypes = regexp.MustCompile(`(?i)^((big)?(numeric|decimal)|number|real|float|double)`)
)

// IsFloat reports whether the name of a type is that of a floating-point number.
func IsFloat(name string) bool { return floatTypes.MatchString(name) }

// IsBoolean reports whether the name of a type is that of a truth value.
func IsBoolean(name string) bool { return strings.EqualFold(name, "boolean") }

// IsSingle reports whether the name of a type is that of a 4-byte float.
func (v *Values) IsSingle(name string) bool { return slices.Contains(v.Singles, strings.ToLower(name)) }

// Normalize returns a value of a type in a form that has one text for each value.
func (v *Values) Normalize(value, typeName string) string {
	name := strings.ToLower(typeName)
	if strings.HasPrefix(name, "timestamp") {
		name = precision.ReplaceAllString(name, "")
	}
	if format, ok := v.Canonical[name]; ok {
		return fmt.Sprintf(format, value)
	}
	return value
}

// Converts reports whether a table's column turns the values of a SELECT's, which may be nil,
// into another type of number, time or truth.
func (s *Spec) Converts(stored Column, selected *Column) bool {
	return selected != nil && !strings.EqualFold(selected.Type, stored.Type) &&
		(IsNumber(stored.Type) || s.Types.TimeType(stored.Type).IsTime() || IsBoolean(stored.Type))
}

// AsStored returns the value of a SELECT's column as the table would keep it.
func (s *Spec) AsStored(value string, stored Column, selected *Column) string {
	if !s.Converts(stored, selected) {
		return value
	}
	return "cast(" + value + " as " + stored.Type + ")"
}

// Altered returns the condition for the values of a SELECT's column that do not survive the table's type, or "" if all must.
func (s *Spec) Altered(value string, stored Column, selected *Column) string {
	if !s.Converts(stored, selected) {
		return ""
	}
	switch kind := s.Types.TimeType(selected.Type); {
	case kind == Text && !IsNumber(stored.Type): // a time has many spellings
		return ""
	case doubleTypes.MatchString(stored.Type) && fractionTypes.MatchString(selected.Type): // it is meant to be approximate
		return ""
	case kind == NotTime && !IsNumber(selected.Type):
		return ""
	}
	return "cast(" + s.AsStored(value, stored, selected) + " as " + selected.Type + ") <> " + value
}
