package pymodules

import (
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines without a zone database

	"github.com/dbtpart/dbtpart/internal/jinja"
)

var pytzModule = &module{
	name:    "pytz",
	members: builtins(map[string]function{"timezone": timezone, "FixedOffset": newFixedOffset}, members{"utc": pytzUTC}),
	unsupported: `country_timezones country_names all_timezones all_timezones_set common_timezones common_timezones_set
		BaseTzInfo AmbiguousTimeError InvalidTimeError NonExistentTimeError UnknownTimeZoneError`,
}

func newFixedOffset(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("FixedOffset", "offset")
	if err != nil {
		return nil, err
	}
	switch minutes, err := intArg(bound[0], 0); {
	case err != nil:
		return nil, jinja.Unsupportedf("FixedOffset() of a %s", bound[0].Type())
	case minutes == 0:
		return pytzUTC, nil
	case minutes <= -1440 || minutes >= 1440:
		return nil, valueErrorf("absolute offset is too large: %d", minutes)
	default:
		return &zone{flavour: fixedOffset, offset: timedelta(minutes) * minute}, nil
	}
}

var (
	zones sync.Map // name to *zone
	// This keeps out the files of a zone database that are not zones, such as localtime and right/UTC.
	zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)
)

func timezone(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("timezone", "zone")
	if err != nil {
		return nil, err
	}
	name, err := textArg(bound[0], "timezone")
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(name, "UTC") {
		return pytzUTC, nil
	}
	z, ok := zones.Load(name)
	if !ok {
		loaded, err := loadZone(name)
		if err != nil {
			return nil, err
		}
		z, _ = zones.LoadOrStore(name, loaded)
	}
	return z.(*zone), nil
}

func loadZone(name string) (*zone, error) {
	unknown := jinja.Unsupportedf("the time zone %q; spell it as the tz database does, such as America/New_York", name)
	if !zoneName.MatchString(name) || name == "Local" || name == "Factory" {
		return nil, unknown
	}
	years := agreedYears(name)
	if years.last == 0 {
		return nil, jinja.Unsupportedf("the time zone %q, on which builds of the tz database differ", name)
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, unknown
	}
	earliest := time.Time{}.In(location)
	if _, change := earliest.ZoneBounds(); !change.IsZero() {
		return &zone{flavour: placeZone, name: name, rules: &rules{location, years}}, nil
	}
	z := timezoneOf(earliest)
	z.name, z.flavour = name, staticZone
	return z, nil
}

// rules are a place's offsets.
type rules struct {
	location *time.Location
	years
}

type years struct{ first, last int }

// agreedYears are those in which pytz's copy of the tz database says the same as
// ours, which may be older or built otherwise. Releases 2025b to 2026c were
// compared. Builds differ before 1970, and pytz knows no change after 2037.
func agreedYears(name string) years {
	switch name {
	case "EST", "MST", "HST", "MET", // places in some releases only
		"Europe/Dublin", "Eire", "Africa/Windhoek", "Africa/Casablanca", "Africa/El_Aaiun": // winter is their DST in some builds
		return years{}
	case "CET", "EET", "WET", "EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT":
		return years{1997, 2037}
	case "America/Tijuana", "America/Ensenada", "America/Santa_Isabel", "Mexico/BajaNorte":
		return years{1976, 2037}
	case "America/Vancouver", "Canada/Pacific", "America/Edmonton", "America/Yellowknife", "Canada/Mountain":
		return years{1970, 2025}
	case "Europe/Chisinau", "Europe/Tiraspol":
		return years{1970, 2021}
	}
	return years{1970, 2037}
}

func wholeMinutes(d timedelta) timedelta { return floorDiv(d+30*second, minute) * minute }

// at returns the tzinfo of z's place that holds at an instant.
func (z *zone) at(instant timedelta) (*zone, error) {
	if z.rules == nil {
		return z, nil
	}
	t := instant.asTime().In(z.rules.location)
	// The margin lets localize look around the very start of 1970.
	if (instant+2*day).asTime().Year() < z.rules.first || t.Year() > z.rules.last {
		return nil, jinja.Unsupportedf("the offset of %s in %d, outside %d to %d", z.name, t.Year(), z.rules.first, z.rules.last)
	}
	result := timezoneOf(t)
	result.flavour, result.name, result.rules = varyingZone, z.name, z.rules
	if t.IsDST() {
		for t.IsDST() {
			start, _ := t.ZoneBounds()
			if start.IsZero() {
				break
			}
			t = start.Add(-time.Second)
		}
		result.dst = wholeMinutes(result.offset - timezoneOf(t).offset)
		if result.dst <= 0 || result.dst > 3*hour {
			return nil, jinja.Unsupportedf("the irregular daylight saving time of %s in %d", z.name, instant.asTime().Year())
		}
	}
	result.offset = wholeMinutes(result.offset)
	return result, nil
}

func localize(_ *jinja.Thread, z *zone, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("localize", "dt", "is_dst?")
	if err != nil {
		return nil, err
	}
	m, err := datetimeArg(bound[0], "localize")
	if err != nil {
		return nil, err
	}
	if bound[1] == nil {
		return z.localize(m, jinja.Bool(false))
	}
	return z.localize(m, bound[1])
}

// localize attaches the tzinfo that fits a naive datetime. Where none or two
// fit, isDST chooses, and its absence is an error.
func (z *zone) localize(m moment, isDST jinja.Value) (moment, error) {
	if m.zone != nil {
		return m, valueErrorf("Not naive datetime (tzinfo is already set)")
	}
	if z.rules == nil {
		m.zone = z
		return m, nil
	}
	wantDST, chosen := isDST.(jinja.Bool)
	if !chosen && !isAbsent(isDST) {
		return m, jinja.Unsupportedf("is_dst of type %s", isDST.Type())
	}
	fitting, err := z.fitting(m.wall)
	switch {
	case err != nil:
		return m, err
	case len(fitting) == 1:
	case len(fitting) == 0 && !chosen:
		return m, jinja.Errorf("NonExistentTimeError", "%s", m.wall.asTime().Format(time.DateTime))
	case !chosen:
		return m, jinja.Errorf("AmbiguousTimeError", "%s", m.wall.asTime().Format(time.DateTime))
	case len(fitting) == 0:
		shift := -6 * hour
		if wantDST {
			shift = -shift
		}
		near, err := z.localize(moment{wall: m.wall + shift, kind: m.kind}, isDST)
		near.wall = m.wall
		return near, err
	default:
		earlier, later := fitting[0], fitting[1]
		takeLater := !bool(wantDST)
		if (earlier.dst != 0) != (later.dst != 0) {
			takeLater = (later.dst != 0) == bool(wantDST)
		}
		if takeLater {
			fitting[0] = later
		}
	}
	return moment{wall: m.wall, zone: fitting[0], kind: m.kind}, nil
}

// fitting returns the tzinfos under which the place's clocks show wall, the earlier first.
func (z *zone) fitting(wall timedelta) ([]*zone, error) {
	var found []*zone
	for _, near := range []timedelta{wall - day, wall + day} {
		guess, err := z.at(near)
		if err != nil {
			return nil, err
		}
		actual, err := z.at(wall - guess.offset)
		if err != nil {
			return nil, err
		}
		if actual.offset == guess.offset && (found == nil || found[0].offset != actual.offset) {
			found = append(found, actual)
		}
	}
	return found, nil
}

func normalize(_ *jinja.Thread, z *zone, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("normalize", "dt", "is_dst?")
	if err != nil {
		return nil, err
	}
	switch m, err := datetimeArg(bound[0], "normalize"); {
	case err != nil:
		return nil, err
	case m.zone == nil:
		return nil, valueErrorf("Naive time - no tzinfo set")
	case z.rules == nil && z.same(m.zone):
		return m, nil
	case z.rules != nil && bound[1] != nil:
		return nil, typeErrorf("normalize() takes no is_dst")
	case z.rules != nil && (m.zone.flavour == standardTimezone || m.zone.flavour == fixedOffset):
		return nil, jinja.Errorf("AttributeError", "'%s' object has no attribute '_utcoffset'", m.zone.Type())
	default:
		return z.fromUTC(m.instant())
	}
}

func fromutc(_ *jinja.Thread, z *zone, args jinja.Args) (jinja.Value, error) {
	bound, err := bindPositional(args, "fromutc", "dt")
	if err != nil {
		return nil, err
	}
	switch m, err := datetimeArg(bound[0], "fromutc"); {
	case err != nil:
		return nil, err
	case m.fold:
		return nil, jinja.Unsupportedf("fromutc() of a datetime with fold=1")
	case m.zone == nil && z.flavour != fixedOffset, m.zone != nil && (z.same(m.zone) || z.rules != nil && z.rules == m.zone.rules):
		return z.fromUTC(m.wall)
	}
	return nil, valueErrorf("fromutc: dt.tzinfo is not self")
}
