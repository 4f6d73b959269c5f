package pymodules

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

var datetimeModule = &module{name: "datetime", members: members{
	"date":      momentClasses[dateKind],
	"time":      momentClasses[timeKind],
	"datetime":  momentClasses[datetimeKind],
	"timedelta": timedeltaClass,
	"tzinfo": &class[*zone]{
		name: "datetime.tzinfo",
		construct: func(*jinja.Thread, jinja.Args) (jinja.Value, error) {
			return nil, jinja.Unsupportedf("an instance of the abstract class tzinfo")
		},
		unsupported: "dst fromutc tzname utcoffset",
	},
}}

var momentClasses = [...]*class[moment]{
	dateKind:     momentClass(dateKind),
	timeKind:     momentClass(timeKind),
	datetimeKind: momentClass(datetimeKind),
}

func momentClass(k kind) *class[moment] {
	c := &class[moment]{
		name:      "datetime." + moment{kind: k}.Type(),
		construct: k.construct,
		statics:   builtins(map[string]function{"fromisoformat": k.fromisoformat}, members{"resolution": timedelta(1)}),
		fields:    map[string]func(moment) jinja.Value{},
		methods:   map[string]method[moment]{"replace": replace, "isoformat": isoformat, "strftime": strftime},
	}
	for i, name := range fieldNames {
		if i < 3 && k&dateKind != 0 || i >= 3 && k&timeKind != 0 {
			c.fields[name] = func(m moment) jinja.Value { return jinja.Int(m.fields()[i]) }
		}
	}
	if k&dateKind != 0 {
		addDateMembers(c, k)
	}
	if k&timeKind != 0 {
		addTimeMembers(c)
	}
	first, last := moment{wall: minWall, kind: k}, moment{wall: maxWall, kind: k}
	switch k {
	case dateKind:
		last, c.statics["resolution"], c.unsupported = last.date(), day, "strptime"
	case timeKind:
		first, last, c.unsupported = first.timeOfDay(nil), last.timeOfDay(nil), "strptime"
	default:
		addDatetimeMembers(c)
	}
	c.statics["min"], c.statics["max"] = first, last
	return c
}

func addDateMembers(c *class[moment], k kind) {
	builtins(map[string]function{
		"today":           k.today,
		"fromtimestamp":   k.fromtimestamp,
		"fromordinal":     k.fromordinal,
		"fromisocalendar": k.fromisocalendar,
	}, c.statics)
	maps.Copy(c.methods, map[string]method[moment]{
		"weekday":     getter(func(m moment) jinja.Value { return jinja.Int(m.weekday()) }),
		"isoweekday":  getter(func(m moment) jinja.Value { return jinja.Int(m.weekday() + 1) }),
		"toordinal":   getter(func(m moment) jinja.Value { return jinja.Int((m.wall-minWall)/day + 1) }),
		"ctime":       getter(func(m moment) jinja.Value { return jinja.Str(m.wall.asTime().Format("Mon Jan _2 15:04:05 2006")) }),
		"isocalendar": getter(isocalendar),
		"timetuple":   getter(timetuple),
	})
}

func addTimeMembers(c *class[moment]) {
	ofZone := func(get func(*zone) jinja.Value) func(moment) jinja.Value {
		return func(m moment) jinja.Value {
			if m.zone == nil {
				return jinja.None
			}
			return get(m.zone)
		}
	}
	c.fields["tzinfo"] = ofZone(func(z *zone) jinja.Value { return z })
	c.fields["fold"] = func(m moment) jinja.Value { return boolInt(m.fold) }
	for name, get := range zoneProperties {
		c.methods[name] = getter(ofZone(get))
	}
}

func addDatetimeMembers(c *class[moment]) {
	builtins(map[string]function{
		"now":              now,
		"utcnow":           utcnow,
		"utcfromtimestamp": utcfromtimestamp,
		"combine":          combine,
		"strptime":         strptime,
	}, c.statics)
	maps.Copy(c.methods, map[string]method[moment]{
		"date":         getter(func(m moment) jinja.Value { return m.date() }),
		"time":         getter(func(m moment) jinja.Value { return m.timeOfDay(nil) }),
		"timetz":       timetz,
		"utctimetuple": utctimetuple,
		"astimezone":   astimezone,
		"timestamp":    timestamp,
	})
}

func boolInt(b bool) jinja.Int {
	if b {
		return 1
	}
	return 0
}

var momentParameters = []string{"year?", "month?", "day?", "hour?", "minute?", "second?", "microsecond?", "tzinfo?", "fold?"}

func (k kind) construct(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	blank := moment{kind: k}
	if k == timeKind {
		return blank.with(args, "time", 0)
	}
	return blank.with(args, blank.Type(), 3)
}

func replace(_ *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	return m.with(args, "replace", 0)
}

// with returns m with the fields that args give, of which the first few may be required.
func (m moment) with(args jinja.Args, function string, required int) (jinja.Value, error) {
	first, end := 0, len(momentParameters)
	switch m.kind {
	case dateKind:
		end = 3
	case timeKind:
		first = 3
	}
	bound, err := args.Bind(function, momentParameters[first:end]...)
	if err != nil {
		return nil, err
	}
	if first+len(args.Positional) == len(momentParameters) {
		return nil, typeErrorf("%s() takes fold only as a keyword", function)
	}
	if i := slices.Index(bound[:required], nil); i >= 0 {
		return nil, typeErrorf("%s() missing required argument '%s'", function, fieldNames[i])
	}
	f := m.fields()
	for i := first; i < end && err == nil; i++ {
		switch v := bound[i-first]; {
		case v == nil:
		case i < len(f):
			f[i], err = intArg(v, 0)
		case i == len(f):
			m.zone, err = zoneArg(v)
		default:
			var fold int
			fold, err = intArg(v, 0)
			if fold != 0 && fold != 1 {
				err = valueErrorf("fold must be either 0 or 1")
			}
			m.fold = fold == 1
		}
	}
	if err == nil {
		m.wall, err = f.wall()
	}
	if err != nil {
		return nil, err
	}
	return m.withUsableZone()
}

func (m moment) withUsableZone() (jinja.Value, error) {
	if m.kind == timeKind && m.zone != nil && m.zone.rules != nil {
		return nil, jinja.Unsupportedf("a time without a date in %s, whose offset varies", m.zone.name)
	}
	return m, m.zone.checkOffset()
}

func timetz(_ *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	if _, err := args.Bind("timetz"); err != nil {
		return nil, err
	}
	return m.timeOfDay(m.zone).withUsableZone()
}

func combine(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("combine", "date", "time", "tzinfo?")
	if err != nil {
		return nil, err
	}
	date, _ := bound[0].(moment)
	m, _ := bound[1].(moment)
	if date.kind&dateKind == 0 || m.kind != timeKind {
		return nil, typeErrorf("combine() needs a date and a time, not %s and %s", bound[0].Type(), bound[1].Type())
	}
	m.kind, m.wall = datetimeKind, date.date().wall+m.wall
	if bound[2] != nil {
		if m.zone, err = zoneArg(bound[2]); err != nil {
			return nil, err
		}
	}
	return m.withUsableZone()
}

func (k kind) fromordinal(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := bindPositional(args, "fromordinal", "ordinal")
	if err != nil {
		return nil, err
	}
	ordinal, err := intArg(bound[0], 0)
	if err != nil {
		return nil, err
	}
	if ordinal < 1 || timedelta(ordinal-1) > (maxWall-minWall)/day {
		return nil, valueErrorf("ordinal %d is out of range", ordinal)
	}
	return moment{wall: minWall + timedelta(ordinal-1)*day, kind: k}, nil
}

func (k kind) fromisocalendar(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("fromisocalendar", "year", "week", "day")
	if err != nil {
		return nil, err
	}
	var numbers [3]int
	for i, v := range bound {
		if numbers[i], err = intArg(v, 0); err != nil {
			return nil, err
		}
	}
	wall, err := isoWeekDate(numbers[0], numbers[1], numbers[2])
	return moment{wall: wall, kind: k}, err
}

func isoWeekDate(year, week, weekday int) (timedelta, error) {
	inFirstWeek, err := fields{year, 1, 4}.wall()
	if err != nil {
		return 0, err
	}
	wall := inFirstWeek + timedelta((week-1)*7+weekday-1-moment{wall: inFirstWeek}.weekday())*day
	if y, w := wall.asTime().ISOWeek(); y != year || w != week || weekday < 1 || weekday > 7 || wall > maxWall {
		return 0, valueErrorf("%d has no week %d with a day %d", year, week, weekday)
	}
	return wall, nil
}

func isoformat(_ *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	options := [...]string{"T", "auto"}
	if len(args.Positional)+len(args.Keywords) > 0 {
		first := [...]int{datetimeKind: 0, timeKind: 1, dateKind: 2}[m.kind]
		bound, err := args.Bind("isoformat", []string{"sep?", "timespec?"}[first:]...)
		for i := 0; i < len(bound) && err == nil; i++ {
			if bound[i] != nil {
				options[first+i], err = textArg(bound[i], "isoformat")
			}
		}
		if err != nil {
			return nil, err
		}
		if utf8.RuneCountInString(options[0]) != 1 {
			return nil, typeErrorf("isoformat() needs one character as its separator")
		}
	}
	text, err := m.isoformat(options[0], options[1])
	return jinja.Str(text), err
}

// timestampArg reads seconds since 1970, rounding half to even.
func timestampArg(v jinja.Value) (timedelta, error) {
	seconds, ok := v.(jinja.Float)
	if !ok {
		n, err := intArg(v, 0)
		if err != nil {
			return 0, err
		}
		seconds = jinja.Float(n)
	}
	whole, fraction := math.Modf(float64(seconds))
	if !(whole >= float64(minWall/second) && whole <= float64(maxWall/second)) {
		return 0, valueErrorf("timestamp %v is out of range", seconds)
	}
	return timedelta(whole)*second + timedelta(math.RoundToEven(fraction*1e6)), nil
}

func isocalendar(m moment) jinja.Value {
	year, week := m.wall.asTime().ISOWeek()
	return namedTuple{"datetime.IsoCalendarDate", "year week weekday", []int{year, week, m.weekday() + 1}}
}

func timetuple(m moment) jinja.Value {
	isDST := -1
	if m.zone != nil && m.zone.flavour != standardTimezone {
		isDST = int(boolInt(m.zone.dst != 0))
	}
	f := m.fields()
	return namedTuple{
		"time.struct_time", "tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst",
		append(f[:6], m.weekday(), m.wall.asTime().YearDay(), isDST),
	}
}

func utctimetuple(_ *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	m.wall, m.zone = m.instant(), pytzUTC
	if _, err := m.checked(); err != nil {
		return nil, err
	}
	_, err := args.Bind("utctimetuple")
	return timetuple(m), err
}

// A namedTuple is a tuple of integers that are also its attributes.
type namedTuple struct {
	class   string
	names   string
	numbers []int
}

func (t namedTuple) Type() string { return t.class[strings.IndexByte(t.class, '.')+1:] }

func (t namedTuple) Elements() ([]jinja.Value, error) { return t.tuple(), nil }

func (t namedTuple) tuple() jinja.Tuple {
	items := make(jinja.Tuple, len(t.numbers))
	for i, n := range t.numbers {
		items[i] = jinja.Int(n)
	}
	return items
}

func (t namedTuple) Attr(name string) (jinja.Value, error) {
	if i := slices.Index(strings.Fields(t.names), name); i >= 0 {
		return jinja.Int(t.numbers[i]), nil
	}
	return missingAttr(t.class, name, "count index tm_zone tm_gmtoff n_fields n_sequence_fields n_unnamed_fields")
}

func (t namedTuple) Item(key jinja.Value) (jinja.Value, error) {
	if i, err := intArg(key, 0); err == nil && -len(t.numbers) <= i && i < len(t.numbers) {
		return jinja.Int(t.numbers[(i+len(t.numbers))%len(t.numbers)]), nil
	}
	return nil, nil
}

func (t namedTuple) Equal(other jinja.Value) (bool, error) { return jinja.Equal(t.tuple(), other) }

func (t namedTuple) Binary(op string, _ jinja.Value, _ bool) (jinja.Value, error) {
	return nil, jinja.Unsupportedf("%s on a %s", op, t.class)
}

func (t namedTuple) Repr() (string, error) {
	parts := strings.Fields(t.names)
	for i, n := range t.numbers {
		parts[i] = fmt.Sprintf("%s=%d", parts[i], n)
	}
	return t.class + "(" + strings.Join(parts, ", ") + ")", nil
}
