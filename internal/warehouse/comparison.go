package warehouse

import (
	"cmp"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// BatchLayout is how dbt spells the bounds of a batch.
const BatchLayout = "2006-01-02 15:04:05-07:00"

// Comparison is a way to compare a column with times. The zero value is dbt's plain one.
type Comparison struct {
	// Column and Bound wrap the two sides, for which each holds a ?. Empty means bare.
	Column, Bound string
	// Layout spells a time, on the clock of Zone. They default to BatchLayout and UTC.
	Layout string
	Zone   *time.Location
}

func wrap(wrapper, text string) string { return strings.Replace(cmp.Or(wrapper, "?"), "?", text, 1) }

// Operand returns the column's side.
func (c Comparison) Operand(column string) string { return wrap(c.Column, column) }

// Literal returns the bound's side, for a time that is already spelled.
func (c Comparison) Literal(text string) string { return wrap(c.Bound, "'"+text+"'") }

// Time returns the bound's side.
func (c Comparison) Time(t time.Time) string { return c.Literal(c.spell(t)) }

func (c Comparison) spell(t time.Time) string {
	return t.In(cmp.Or(c.Zone, time.UTC)).Format(cmp.Or(c.Layout, BatchLayout))
}

// Between returns the conditions for the values from start to end, which operator says is < or <=.
func (c Comparison) Between(column, start, operator, end string) []string {
	operand := c.Operand(column)
	return []string{operand + " >= " + c.Literal(start), operand + " " + operator + " " + c.Literal(end)}
}

// Conditions returns the two conditions for the rows of a window.
func (c Comparison) Conditions(column string, window partition.Window) []string {
	return c.Between(column, c.spell(window.Start), "<", c.spell(window.End))
}

// Within returns them as one.
func (c Comparison) Within(column string, window partition.Window) string {
	return strings.Join(c.Conditions(column, window), " and ")
}
