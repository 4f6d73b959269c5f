package pymodules

import (
	"fmt"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// A flavour is the Python class of a tzinfo.
type flavour uint8

const (
	standardTimezone flavour = iota // datetime.timezone, which parsing and astimezone() make
	utcZone
	fixedOffset
	staticZone
	varyingZone // a place with one of its offsets
	placeZone   // a place as pytz.timezone returns it
)

// A zone is a tzinfo. Each has one offset: pytz gives a place one tzinfo for
// each offset it has had, and picks among them only in localize and fromutc.
type zone struct {
	flavour      flavour
	name         string
	abbreviation string
	offset, dst  timedelta
	rules        *rules // of a place
}

var pytzUTC = &zone{flavour: utcZone, name: "UTC", abbreviation: "UTC"}

func timezoneOf(t time.Time) *zone {
	abbreviation, offset := t.Zone()
	return &zone{abbreviation: abbreviation, offset: timedelta(offset) * second}
}

// zoneArg reads a tzinfo, which is nil for None.
func zoneArg(v jinja.Value) (*zone, error) {
	z, ok := v.(*zone)
	if !ok && !isAbsent(v) {
		return nil, typeErrorf("tzinfo argument must be None or of a tzinfo subclass, not type '%s'", v.Type())
	}
	return z, nil
}

var zoneProperties = map[string]func(*zone) jinja.Value{
	"utcoffset": func(z *zone) jinja.Value { return z.offset },
	"dst": func(z *zone) jinja.Value {
		if z.flavour == standardTimezone {
			return jinja.None
		}
		return z.dst
	},
	"tzname": func(z *zone) jinja.Value { return textOrNone(z.tzname()) },
}

func textOrNone(text string) jinja.Value {
	if text == "" {
		return jinja.None
	}
	return jinja.Str(text)
}

func (z *zone) tzname() string {
	switch {
	case z.flavour != standardTimezone || z.abbreviation != "":
		return z.abbreviation
	case z.offset == 0:
		return "UTC"
	}
	return string(appendOffset([]byte("UTC"), z.offset, ":"))
}

func (z *zone) Type() string {
	return [...]string{"timezone", "UTC", "_FixedOffset", z.name, z.name, z.name}[z.flavour]
}

func (z *zone) Attr(name string) (jinja.Value, error) {
	if z.flavour == standardTimezone {
		return timezoneClass.instanceAttr(z, name)
	}
	return pytzClass.instanceAttr(z, name)
}

// same is Python's `is` for pytz, which makes each tzinfo once.
func (z *zone) same(other *zone) bool { return *z == *other && z.flavour != standardTimezone }

func (z *zone) Equal(other jinja.Value) (bool, error) {
	o, ok := other.(*zone)
	return ok && z.HashKey() == o.HashKey(), nil
}

func (z *zone) HashKey() string {
	if z.flavour == standardTimezone {
		return fmt.Sprint("timezone ", int64(z.offset))
	}
	return z.repr() + z.dst.text()
}

func (z *zone) Str() (string, error) {
	switch z.flavour {
	case standardTimezone:
		return z.tzname(), nil
	case fixedOffset:
		return z.Repr()
	}
	return z.name, nil
}

func (z *zone) Repr() (string, error) { return z.repr(), z.checkOffset() }

// checkOffset refuses to use the offset of a bare place. It is a local mean
// time, and whose depends on how the tz database was built.
func (z *zone) checkOffset() error {
	if z == nil || z.flavour != placeZone {
		return nil
	}
	return jinja.Unsupportedf("the local mean time that pytz gives %s as a plain tzinfo; use its localize() or astimezone()", z.name)
}

func (z *zone) repr() string {
	switch {
	case z.flavour == utcZone:
		return "<UTC>"
	case z.flavour == fixedOffset:
		return fmt.Sprintf("pytz.FixedOffset(%d)", z.offset/minute)
	case z.flavour == staticZone:
		return "<StaticTzInfo '" + z.name + "'>"
	case z.rules != nil:
		sign, season := "", "STD"
		if z.offset > 0 {
			sign = "+"
		}
		if z.dst != 0 {
			season = "DST"
		}
		return fmt.Sprintf("<DstTzInfo '%s' %s%s%s %s>", z.name, z.abbreviation, sign, z.offset.text(), season)
	case z.abbreviation != "":
		return "datetime.timezone(" + z.offset.repr() + ", '" + z.abbreviation + "')"
	case z.offset == 0:
		return "datetime.timezone.utc"
	}
	return "datetime.timezone(" + z.offset.repr() + ")"
}

func (z *zone) fromUTC(instant timedelta) (jinja.Value, error) {
	if instant < minWall || instant > maxWall {
		return nil, errDateRange
	}
	z, err := z.at(instant)
	if err != nil {
		return nil, err
	}
	return moment{wall: instant + z.offset, zone: z, kind: datetimeKind}.checked()
}

var (
	timezoneClass = &class[*zone]{name: "datetime.timezone", methods: zoneMethods(nil), unsupported: "fromutc min max utc"}
	pytzClass     = &class[*zone]{
		name:    "pytz.tzinfo",
		fields:  map[string]func(*zone) jinja.Value{"zone": func(z *zone) jinja.Value { return textOrNone(z.name) }},
		methods: zoneMethods(map[string]method[*zone]{"localize": localize, "normalize": normalize, "fromutc": fromutc}),
	}
)

// zoneMethods adds utcoffset, dst and tzname, which take a datetime.
func zoneMethods(methods map[string]method[*zone]) map[string]method[*zone] {
	if methods == nil {
		methods = map[string]method[*zone]{}
	}
	for name, get := range zoneProperties {
		methods[name] = func(_ *jinja.Thread, z *zone, args jinja.Args) (jinja.Value, error) {
			bound, err := args.Bind(name, "dt", "is_dst?")
			if err != nil {
				return nil, err
			}
			if z.flavour < staticZone && (bound[1] != nil || len(args.Keywords) > 0) {
				return nil, jinja.Unsupportedf("%s() of %s with more than a positional datetime", name, z.Type())
			}
			if isNone(bound[0]) {
				if z.rules == nil {
					return get(z), nil
				} else if name == "tzname" {
					return jinja.Str(z.name), nil
				}
				return jinja.None, nil
			}
			m, err := datetimeArg(bound[0], name)
			if err == nil && z.rules != nil && (m.zone == nil || !z.same(m.zone)) {
				if m, err = z.localize(m, bound[1]); err == nil {
					z = m.zone
				}
			}
			return get(z), err
		}
	}
	return methods
}

func datetimeArg(v jinja.Value, function string) (moment, error) {
	m, _ := v.(moment)
	if m.kind != datetimeKind {
		return m, jinja.Unsupportedf("%s() of a %s instead of a datetime", function, v.Type())
	}
	return m, nil
}
