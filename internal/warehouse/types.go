package warehouse

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Types holds the warehouse's types, and its SQL for times.
type Types struct {
	// Text, Integer, Zoneless and Zoned name types. The last two are the timestamps.
	Text, Integer, Zoneless, Zoned string

	// EpochSeconds is a query for the time, in seconds since 1970.
	EpochSeconds string
	// UTCNow gives the time in UTC, without a zone.
	UTCNow string
	// These are formats. Print spells %s, a zoneless time, for ParseTime. Hour truncates %s.
	// InZone turns %[1]s, a zoned time, into the zoneless time of the zone %[2]s.
	Print, Hour, InZone string

	// LiteralFunctions is set where a literal is typed by a function such as to_date.
	LiteralFunctions bool
	// AlwaysUTC is set where sessions have no time zone, and no literal takes the type of its column.
	AlwaysUTC bool
	// KeepsOffset is set where a zoned time remembers its offset, and a cast drops it.
	KeepsOffset bool
	// ZonedClocks and UTCClocks are functions that elsewhere give the session's time without a zone.
	ZonedClocks, UTCClocks []string
	// CastToZoned are the types of column that must be cast to meet a batch's bounds as dbt's filter does.
	CastToZoned []TimeType
	// CastsOtherPrecisions is set where only the usual zoneless type compares with a zoned time.
	CastsOtherPrecisions bool

	// AsText, if set, is a format that gives the text of a value of any type, where a cast does not.
	AsText string
	// RowHash, if set, gives an aggregate that changes with any value of the columns, in whichever order the rows come.
	// Its text is VERSION|HASH, where VERSION changes if the warehouse comes to hash otherwise. It is for where a scan is not billed.
	RowHash func(spec *Spec, columns []Column) string
	// ViewDefinition, if set, gives an expression for the query of a view, which is null if there is no such view.
	ViewDefinition func(spec *Spec, view Relation) string
	// ColumnsOf, if set, gives a query for the name and the type of each column of a relation, which may be
	// temporary or not yet committed. Without it, the session describes the relation.
	ColumnsOf func(spec *Spec, relation string) string
	// RowSelect follows SELECT in a subquery that IN compares with several columns.
	RowSelect string
}

// TimeType says whether and how a type holds time.
type TimeType int

// The kinds of type.
const (
	UnknownType TimeType = iota
	Date
	Zoneless
	Zoned
	Text
	NotTime
)

// IsTime reports whether the type is a date or a timestamp.
func (t TimeType) IsTime() bool { return t == Date || t == Zoneless || t == Zoned }

var (
	precision = regexp.MustCompile(`\s*\([^)]*\)`)
	timeTypes = map[string]TimeType{
		"": UnknownType, "date": Date,
		"timestamptz": Zoned, "timestamp with time zone": Zoned, "timestamp_tz": Zoned, "timestamp_ltz": Zoned,
		"timestamp": Zoneless, "timestamp without time zone": Zoneless, "timestamp_ntz": Zoneless, "datetime": Zoneless,
		"timestamp_s": Zoneless, "timestamp_ms": Zoneless, "timestamp_ns": Zoneless,
		"text": Text, "string": Text, "varchar": Text, "character varying": Text,
	}
)

// TimeType classifies the name of a type, as a catalog or a cast spells it.
func (t *Types) TimeType(name string) TimeType {
	name = precision.ReplaceAllString(strings.ToLower(strings.TrimSpace(name)), "")
	if name == t.Zoned && name != "" {
		return Zoned
	}
	if known, ok := timeTypes[name]; ok {
		return known
	}
	return NotTime
}

var numberTypes = regexp.MustCompile(`^(u?(tiny|small|big|huge)?int(eger|\d+)?|long|short|byte(int)?|(big)?(numeric|decimal)|number|real|float\d*|double( precision)?)$`)

// IsNumber reports whether the name of a type is that of a number.
func IsNumber(name string) bool {
	return numberTypes.MatchString(precision.ReplaceAllString(strings.ToLower(name), ""))
}

// TextOf returns the text of a value of any type.
func (t *Types) TextOf(expression string) string {
	if t.AsText != "" {
		return fmt.Sprintf(t.AsText, expression)
	}
	return "cast(" + expression + " as " + t.Text + ")"
}

// In is the condition for the rows whose keys a relation has too.
func (t *Types) In(keys []string, relation string) string {
	list, row := strings.Join(keys, ", "), ""
	if len(keys) > 1 {
		row = t.RowSelect
	}
	return "(" + list + ") in (select " + row + list + " from " + relation + ")"
}

// Describe is the ColumnsOf of a warehouse whose DESCRIBE starts each row with a name and a type.
func Describe(_ *Spec, relation string) string { return "describe table " + relation }

// NameOf returns the name of a type that holds time, or "".
func (t *Types) NameOf(kind TimeType) string {
	switch kind {
	case Date:
		return "date"
	case Zoneless:
		return t.Zoneless
	case Zoned:
		return t.Zoned
	}
	return ""
}

// Literals returns the comparison with typed literals. Those of a type that holds no time are bare.
func (t *Types) Literals(kind TimeType) Comparison {
	switch name := t.NameOf(kind); {
	case name == "":
		return Comparison{}
	case t.LiteralFunctions:
		return Comparison{Bound: "to_" + name + "(?)"}
	default:
		return Comparison{Bound: name + " ?"}
	}
}

const printLayout = "2006-01-02 15:04:05.999999"

// UTC returns a time as a zoneless one, in UTC.
func (t *Types) UTC(at time.Time) string {
	return "cast('" + at.UTC().Format(printLayout) + "' as " + t.Zoneless + ")"
}

// Printed returns the text of a zoneless time.
func (t *Types) Printed(expression string) string { return fmt.Sprintf(t.Print, expression) }

// ParseTime reads what Printed gave. dbt may have read it as a time and printed it its own way.
func ParseTime(text string) (time.Time, error) {
	return time.Parse(printLayout, strings.TrimSuffix(strings.Replace(text, "T", " ", 1), "+00:00"))
}
