package conn

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Row is one row of a result. Whoever gets it may keep it.
type Row []Value

// Value is one value of a row.
type Value struct {
	// Text is the same on every driver: booleans are true and false, and whole numbers have no point.
	Text string
	Null bool
}

// At returns a value of the row, or null if the row is shorter.
func (r Row) At(column int) Value {
	if column >= len(r) {
		return Value{Null: true}
	}
	return r[column]
}

// Int returns the whole part of a number, or 0.
func (v Value) Int() int64 {
	whole, _, _ := strings.Cut(v.Text, ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	return n
}

// Bool reports whether the value is true.
func (v Value) Bool() bool {
	return slices.Contains([]string{"true", "t", "1"}, strings.ToLower(v.Text))
}

// Time reads what warehouse.Types.Printed gave.
func (v Value) Time() (time.Time, error) { return warehouse.ParseTime(v.Text) }

// TextOf spells a scalar as Value.Text does.
func TextOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case float32:
		return strconv.FormatFloat(float64(value), 'f', -1, 32)
	case []byte:
		return string(value)
	}
	return fmt.Sprint(value)
}

// PlainNumber writes a number without an exponent, and without zeros at the end of its fraction.
func PlainNumber(text string) string {
	if strings.ContainsAny(text, "eE") {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return TextOf(number)
		}
	} else if strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}
