package scope

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// StartedAt is the run_started_at that a SELECT must be evaluated with for
// ReadStamp, which tells it from any other literal by its value.
var StartedAt = time.Date(2001, 2, 3, 4, 5, 6, 789012000, time.UTC)

var fewDigits = regexp.MustCompile(`(?i)\(\s*[0-2]\s*\)|^timestamp_s$`)

var startedAtLiteral = regexp.MustCompile(`^'2001-02-03[ T]04:05:06(\.789(?:012)?)?(Z|\+00(?::?00)?| UTC)?'$`)

// Stamp is a column that holds the time at which each row was written.
type Stamp struct {
	Column
	// Condition is true of the rows stamped since a moment, which goes between
	// its two parts as MomentLayout spells it.
	Condition [2]string
	// FromDbt is set for run_started_at, which is not on the warehouse's clock.
	FromDbt bool
	// Seconds is set when fractions of a second are lost.
	Seconds bool

	sessionLocal bool
}

// MomentLayout spells a moment, in UTC.
const MomentLayout = "2006-01-02 15:04:05.000"

// SincePlaceholder stands for the moment in SQL that is stored. No warehouse takes it for a time.
const SincePlaceholder = "DBTPART_SINCE"

// Earliest returns the lowest stamp that a row written at or after since can have.
func (s *Stamp) Earliest(since time.Time) time.Time {
	if s.Seconds {
		return since.Truncate(time.Second).UTC()
	}
	return since.Truncate(time.Millisecond).UTC()
}

// Since returns the condition for a moment as MomentLayout spells it, or for SincePlaceholder.
func (s *Stamp) Since(moment string) string { return s.Condition[0] + moment + s.Condition[1] }

// FollowsSession reports whether the stamp is a reading of the clock in the session's zone.
func (s *Stamp) FollowsSession() bool { return s.sessionLocal }

// reading is what a value says about the time.
type reading int

const (
	noClock      reading = iota
	instant              // with a zone, that of the session
	instantInUTC         // with a zone that a cast to a zoneless type keeps
	localWall            // zoneless, in the session's zone
	utcWall              // zoneless, in UTC
	misread              // utcWall, taken for the session's time and given a zone
	zonedText
	wallText
)

func (n Narrower) clock(function string) reading {
	if slices.Contains(n.types.ZonedClocks, function) {
		return instant
	}
	if slices.Contains(n.types.UTCClocks, function) {
		return utcWall
	}
	switch function {
	case "current_timestamp", "now", "clock_timestamp", "statement_timestamp", "transaction_timestamp", "get_current_timestamp", "systimestamp":
		if n.types.AlwaysUTC {
			return instantInUTC
		}
		return instant
	case "localtimestamp", "current_localtimestamp", "getdate", "sysdate":
		return localWall
	case "current_datetime":
		return utcWall
	}
	return noClock
}

// ReadStamp returns the stamp that a SELECT writes to a column, or says why it writes none.
// Stored is the column's type in the table, or "".
func (n Narrower) ReadStamp(query string, column Column, stored string) (*Stamp, string) {
	if !strings.Contains(strings.ToLower(query), strings.ToLower(column.Name)) {
		return nil, "it has no " + column.SQL
	}
	doubt := "its " + column.SQL + " is not plainly the time of the run"
	var stamp *Stamp
	for _, origin := range n.Origins(query, column.Name, nil) {
		next := &Stamp{Column: column, Seconds: fewDigits.MatchString(stored)}
		value, cast := n.readClock(origin.Expression, next), ""
		for _, conversion := range origin.Conversions {
			value = n.convert(value, conversion, next)
			if conversion.Kind == sqltext.Cast {
				cast = conversion.Argument
			}
		}
		kind := n.types.TimeType(stored)
		isText := value == zonedText || value == wallText
		if value == noClock || origin.Nullable || kind == warehouse.Date || kind == warehouse.NotTime || kind == warehouse.Text && !isText {
			return nil, doubt
		}
		next.sessionLocal = value == localWall || value == misread || value == instant && kind == warehouse.Zoneless
		operand := column.SQL
		if name := cmp.Or(stored, cast); n.types.CastsOtherPrecisions && n.types.TimeType(name) == warehouse.Zoneless && strings.ContainsAny(name, "(_") {
			operand = "cast(" + operand + " as timestamp)"
		}
		next.Condition = n.stampCondition(operand, value, kind)
		if stamp != nil && *stamp != *next {
			return nil, doubt
		}
		stamp = next
	}
	if stamp == nil {
		return nil, doubt
	}
	return stamp, ""
}

func (n Narrower) readClock(expression string, stamp *Stamp) reading {
	if match := startedAtLiteral.FindStringSubmatch(expression); match != nil {
		stamp.FromDbt, stamp.Seconds = true, stamp.Seconds || match[1] == ""
		if match[2] == "" {
			return wallText
		}
		return zonedText
	}
	tokens := n.words(expression)
	if len(tokens) == 0 || tokens[0].Kind != sqltext.Word {
		return noClock
	}
	for _, token := range tokens[1:] {
		if token.Kind != sqltext.Number && !isOneOf(token, "(", ")") {
			return noClock
		}
	}
	stamp.Seconds = stamp.Seconds || fewDigits.MatchString(expression) || tokens[0].Is("getdate")
	return n.clock(strings.ToLower(tokens[0].Text))
}

var (
	toZoned    = map[reading]reading{instant: instant, instantInUTC: instantInUTC, localWall: instant, utcWall: misread, zonedText: instant, wallText: misread}
	toZoneless = map[reading]reading{instant: localWall, instantInUTC: utcWall, localWall: localWall, utcWall: utcWall, zonedText: utcWall, wallText: utcWall}
	atUTC      = map[reading]reading{instant: utcWall, instantInUTC: utcWall, utcWall: instant}
)

func (n Narrower) convert(value reading, conversion sqltext.Conversion, stamp *Stamp) reading {
	argument := conversion.Argument
	isUTC := argument == "utc" || argument == "gmt" || argument == "etc/utc"
	switch conversion.Kind {
	case sqltext.Cast:
		stamp.Seconds = stamp.Seconds || fewDigits.MatchString(argument)
		switch kind := n.types.TimeType(argument); {
		case kind == warehouse.Zoned && n.types.AlwaysUTC && value != noClock:
			return instantInUTC
		case kind == warehouse.Zoned:
			return toZoned[value]
		case kind == warehouse.Zoneless:
			return toZoneless[value]
		}
	case sqltext.AtZone:
		if isUTC {
			return atUTC[value]
		}
	case sqltext.ToZone:
		if isUTC && n.types.KeepsOffset && value == instant {
			return instantInUTC
		}
	case sqltext.Truncate:
		if unit := strings.TrimSuffix(argument, "s"); unit == "second" || unit == "millisecond" || unit == "microsecond" {
			stamp.Seconds = stamp.Seconds || unit == "second"
			return value
		}
	}
	return noClock
}

// stampCondition gives the moment the stamp's own reading. The warehouse then converts
// both alike, whichever timestamp type the table's column has. A local time is compared
// as an instant, since the hour that repeats in autumn is read as its later turn.
func (n Narrower) stampCondition(operand string, value reading, stored warehouse.TimeType) [2]string {
	kind, offset := warehouse.Zoned, "+00:00"
	if value == utcWall || value == misread || value == wallText || stored == warehouse.Zoneless && (value == zonedText || value == instantInUTC) {
		kind, offset = warehouse.Zoneless, ""
	}
	before, after, _ := strings.Cut(n.types.Literals(kind).Literal("?"), "?")
	if (value == zonedText || value == wallText) && stored != warehouse.Zoned && stored != warehouse.Zoneless {
		operand = "cast(" + operand + " as " + n.types.NameOf(kind) + ")"
	}
	return [2]string{operand + " >= " + before, offset + after}
}
