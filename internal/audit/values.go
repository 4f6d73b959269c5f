package audit

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Two floats are the same if they differ by at most this share of the larger, or by at most nearZero.
const (
	doubleTolerance = 1e-9
	singleTolerance = 1e-6
	nearZero        = 1e-12
)

// finite is less than an infinity and than NaN, and is a literal that every warehouse can read.
const finite = "1e37"

// column is a column of the table that the SELECT has too. Its methods take the columns of the
// SELECT whose value they are to give, or nil for the stored value.
type column struct {
	warehouse.Column
	spec *warehouse.Spec
	// tolerance is 0 unless either side is a float.
	tolerance float64
}

func newColumn(spec *warehouse.Spec, stored warehouse.Column, selected []warehouse.Column) column {
	c := column{Column: stored, spec: spec}
	for _, side := range append(selected, stored) {
		switch {
		case !warehouse.IsNumber(stored.Type):
		case spec.Values.IsSingle(side.Type):
			c.tolerance = singleTolerance
		case warehouse.IsFloat(side.Type):
			c.tolerance = max(c.tolerance, doubleTolerance)
		}
	}
	return c
}

// A cast to one of these would cut a text short without a word.
var textTypes = regexp.MustCompile(`(?i)^(text|string|(n|var|nvar|bp)?char(acter)?( varying)?)( ?\(.*\))?$`)

// typed returns the value as the table keeps it, or would.
func (c column) typed(selected *warehouse.Table) string {
	if selected == nil {
		return c.spec.QuoteName(c.Name)
	}
	storedType := c.Type
	if textTypes.MatchString(c.Type) || slices.Contains(c.spec.Values.Families, c.Type) {
		storedType = c.spec.Types.Text
	}
	own := selected.Column(c.Name)
	if own == nil {
		return "cast(null as " + storedType + ")"
	}
	value := c.spec.QuoteName(own.Name)
	// Warehouses spell a nested type in several ways, and its text is the same without a cast.
	if strings.EqualFold(own.Type, c.Type) || strings.Contains(c.Type, "<") {
		return value
	}
	return "cast(" + value + " as " + storedType + ")"
}

// altered is the condition for the SELECT's values that the table's type would change, or "".
func (c column) altered(selected *warehouse.Table) string {
	if selected == nil || c.tolerance > 0 || selected.Column(c.Name) == nil {
		return ""
	}
	own := selected.Column(c.Name)
	return c.spec.Altered(c.spec.QuoteName(own.Name), c.Column, own)
}

// text returns the value as text, since not every type can be grouped. One that the table would alter stays as it is.
func (c column) text(selected *warehouse.Table) string {
	types := c.spec.Types
	if c.tolerance > 0 {
		return types.TextOf(c.double(selected))
	}
	text := types.TextOf(c.spec.Values.Normalize(c.typed(selected), c.Type))
	if altered := c.altered(selected); altered != "" {
		return "case when " + altered + " then " + types.TextOf(c.spec.QuoteName(selected.Column(c.Name).Name)) + " else " + text + " end"
	}
	return text
}

// double returns the value of a column that has a tolerance. A fraction is not rounded to the table's type first.
func (c column) double(selected *warehouse.Table) string {
	value := c.typed(selected)
	if selected != nil && selected.Column(c.Name) != nil {
		value = c.spec.QuoteName(selected.Column(c.Name).Name)
	}
	return "cast(" + value + " as " + c.spec.Values.Double + ")"
}

// hashable returns the value for a digest. It spares the simple types their text, which is slow to make.
func (c column) hashable(selected *warehouse.Table) string {
	kind := c.spec.Types.TimeType(c.Type)
	switch {
	case c.tolerance > 0:
		return rounded(c.double(selected), c.tolerance)
	case warehouse.IsNumber(c.Type), kind.IsTime(), kind == warehouse.Text:
		return c.spec.Values.Normalize(c.typed(selected), c.Type)
	}
	return c.text(selected)
}

// rounded maps a double to a step on a logarithmic scale. Two on one step are within the tolerance of each other.
// Two that are may still lie on neighbouring steps, so this can clear rows and order them, but not tell them apart.
func rounded(double string, tolerance float64) string {
	offset := math.Ceil(-math.Log(nearZero)) + 1 // keeps the logarithm positive, so that the sign is the value's
	return fmt.Sprintf("case when abs(%[1]s) <= %[2]g then 0 when abs(%[1]s) < %[3]s then sign(%[1]s) * floor((ln(abs(%[1]s)) + %[4]g) * %[5]g) else %[1]s end",
		double, nearZero/2, finite, offset, math.Round(1/tolerance))
}

// differsOver is the condition for a window of two rows to differ in the column, whose text and double have these names.
func (c column) differsOver(text, double, over string) string {
	apply := func(function, name string) string { return function + "(" + name + ") " + over }
	unequal := apply("min", text) + " <> " + apply("max", text)
	if c.tolerance == 0 {
		return "(" + apply("count", text) + " = 1 or " + unequal + ")"
	}
	low, high := apply("min", double), apply("max", double)
	size := fmt.Sprintf("greatest(abs(%s), abs(%s), %g)", low, high, nearZero/c.tolerance)
	return fmt.Sprintf("(%s = 1 or (%s and case when %s < %s then %s - %s > %g * %s else 1 = 1 end))",
		apply("count", double), unequal, size, finite, high, low, c.tolerance, size)
}

// keyTexts returns each part of the key as text, or null.
func (a *auditor) keyTexts(selected *warehouse.Table) []string {
	texts := make([]string, len(a.keys))
	for i, key := range a.keys {
		texts[i] = a.spec.Types.TextOf(key)
		if c := a.columnOf(key); c != nil {
			texts[i] = c.text(selected)
		}
		if a.spec.Types.AsText != "" { // which spells a null too
			texts[i] = "case when (" + key + ") is not null then " + texts[i] + " end"
		}
	}
	return texts
}

// columnOf returns the compared column of a name, or nil.
func (a *auditor) columnOf(name string) *column {
	stored := a.described.Column(render.Unquoted(name))
	i := slices.IndexFunc(a.compared, func(c column) bool { return stored != nil && c.Name == stored.Name })
	if i < 0 {
		return nil
	}
	return &a.compared[i]
}

// timeOf returns the value of the partition column.
func (a *auditor) timeOf(selected *warehouse.Table) string {
	return column{Column: *a.described.Column(a.time.Name), spec: a.spec}.typed(selected)
}

// numbered returns names that are a prefix and a number.
func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

// named gives values the names of numbered.
func named(prefix string, values []string) []string {
	items := numbered(prefix, len(values))
	for i, value := range values {
		items[i] = value + " as " + items[i]
	}
	return items
}

func oneIf(condition string) string { return "case when " + condition + " then 1 else 0 end" }
