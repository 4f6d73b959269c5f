package pymodules

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// A kind says which of the two halves a moment has.
type kind uint8

const (
	dateKind kind = 1 << iota
	timeKind
	datetimeKind = dateKind | timeKind
)

// A moment is a date, a time or a datetime.
type moment struct {
	wall timedelta // its wall clock, since 1970; a time is on the first day of 1970
	zone *zone     // nil if naive
	kind kind
	fold bool
}

const (
	minWall = -719162 * day   // 0001-01-01
	maxWall = 2932897*day - 1 // the end of 9999
)

var errDateRange = jinja.Errorf("OverflowError", "date value out of range")

// UTCDateTime returns the instant t as a datetime whose tzinfo is pytz.UTC.
func UTCDateTime(t time.Time) jinja.Value {
	return moment{wall: timedelta(t.UnixMicro()), zone: pytzUTC, kind: datetimeKind}
}

// NaiveDateTime returns t's wall clock as a datetime without tzinfo.
func NaiveDateTime(t time.Time) jinja.Value { return moment{wall: wallOf(t), kind: datetimeKind} }

// Date returns the date on t's wall clock.
func Date(t time.Time) jinja.Value { return moment{wall: wallOf(t)}.date() }

func wallOf(t time.Time) timedelta {
	_, offset := t.Zone()
	return timedelta(t.UnixMicro()) + timedelta(offset)*second
}

// asTime returns the time that is so long after the start of 1970, in UTC.
func (d timedelta) asTime() time.Time { return time.UnixMicro(int64(d)).UTC() }

func (m moment) date() moment { return moment{wall: m.wall - floorMod(m.wall, day), kind: dateKind} }

func (m moment) timeOfDay(z *zone) moment { return moment{floorMod(m.wall, day), z, timeKind, m.fold} }

// instant is the time in UTC if m is aware, and the wall clock otherwise.
func (m moment) instant() timedelta {
	if m.zone == nil {
		return m.wall
	}
	return m.wall - m.zone.offset
}

func (m moment) checked() (jinja.Value, error) {
	if m.wall < minWall || m.wall > maxWall {
		return nil, errDateRange
	}
	return m, nil
}

// fields are the year, month, day, hour, minute, second and microsecond.
type fields [7]int

var (
	fieldNames = [...]string{"year", "month", "day", "hour", "minute", "second", "microsecond"}
	minFields  = fields{1, 1, 1}
	maxFields  = fields{9999, 12, 31, 23, 59, 59, 999_999}
)

func (m moment) fields() fields {
	year, month, dayOfMonth := m.wall.asTime().Date()
	rest := floorMod(m.wall, day)
	return fields{year, int(month), dayOfMonth, int(rest / hour), int(rest % hour / minute), int(rest % minute / second), int(rest % second)}
}

func (f fields) wall() (timedelta, error) {
	for i, n := range f {
		if n < minFields[i] || n > maxFields[i] {
			return 0, valueErrorf("%s must be in %d..%d, not %d", fieldNames[i], minFields[i], maxFields[i], n)
		}
	}
	t := time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], f[6]*1000, time.UTC)
	if f[2] > 28 && t.Day() != f[2] {
		return 0, valueErrorf("day is out of range for month")
	}
	return timedelta(t.UnixMicro()), nil
}

// weekday counts from Monday as 0.
func (m moment) weekday() int { return int(floorMod(floorDiv(m.wall, day)+3, 7)) }

func (m moment) Type() string {
	return [...]string{dateKind: "date", timeKind: "time", datetimeKind: "datetime"}[m.kind]
}

func (m moment) Attr(name string) (jinja.Value, error) {
	return momentClasses[m.kind].instanceAttr(m, name)
}

func (m moment) HashKey() string {
	return m.Type() + strconv.FormatBool(m.zone != nil) + strconv.FormatInt(int64(m.instant()), 10)
}

func (m moment) comparable(other jinja.Value) (moment, bool) {
	n, ok := other.(moment)
	return n, ok && m.kind == n.kind && (m.zone == nil) == (n.zone == nil)
}

func (m moment) Equal(other jinja.Value) (bool, error) {
	n, ok := m.comparable(other)
	return ok && m.instant() == n.instant(), nil
}

func (m moment) Compare(other jinja.Value) (int, error) {
	n, ok := m.comparable(other)
	if !ok {
		return 0, m.mismatch("compare", other)
	}
	return cmp.Compare(m.instant(), n.instant()), nil
}

func (m moment) mismatch(verb string, other jinja.Value) error {
	if m.Type() == other.Type() {
		return typeErrorf("can't %s offset-naive and offset-aware %ss", verb, m.Type())
	}
	return typeErrorf("can't %s %s and %s", verb, m.Type(), other.Type())
}

func (m moment) Binary(op string, other jinja.Value, reversed bool) (jinja.Value, error) {
	if m.kind == timeKind {
		return nil, nil
	}
	switch other := other.(type) {
	case timedelta:
		if m.kind == dateKind {
			other -= floorMod(other, day)
		}
		if op == "-" && !reversed {
			other = -other
		} else if op != "+" {
			return nil, nil
		}
		return moment{wall: m.wall + other, zone: m.zone, kind: m.kind}.checked()
	case moment:
		if op != "-" || reversed {
			return nil, nil
		}
		if _, ok := m.comparable(other); !ok {
			return nil, m.mismatch("subtract", other)
		}
		return m.instant() - other.instant(), nil
	}
	return nil, nil
}

func (m moment) Str() (string, error) { return m.isoformat(" ", "auto") }

func (m moment) Format(spec string) (string, error) {
	if spec == "" {
		return m.Str()
	}
	return m.strftime(spec)
}

func (m moment) Repr() (string, error) {
	f := m.fields()
	first, end := 0, len(f)
	for end > 5 && f[end-1] == 0 {
		end--
	}
	switch m.kind {
	case dateKind:
		end = 3
	case timeKind:
		first = 3
	}
	text := fmt.Sprintf("datetime.%s(%d", m.Type(), f[first])
	for _, n := range f[first+1 : end] {
		text += ", " + strconv.Itoa(n)
	}
	var fold, tzinfo string
	if m.fold {
		fold = ", fold=1"
	}
	if m.zone != nil {
		tzinfo = ", tzinfo=" + m.zone.repr()
	}
	if m.kind == timeKind {
		return text + tzinfo + fold + ")", nil
	}
	return text + fold + tzinfo + ")", nil
}
