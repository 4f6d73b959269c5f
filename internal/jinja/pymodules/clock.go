package pymodules

import (
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Clock is what a thread's Host implements to give templates the time. The
// Location of that time is the local zone, in which Python reads naive values.
// Without a Clock, whatever needs either is Unsupported.
type Clock interface{ Now() time.Time }

func readClock(th *jinja.Thread) (time.Time, error) {
	clock, ok := th.Host.(Clock)
	if !ok {
		return time.Time{}, jinja.Unsupportedf("the current time and the local time zone are not known here")
	}
	return clock.Now(), nil
}

func localZone(th *jinja.Thread, around timedelta) (*time.Location, error) {
	t, err := readClock(th)
	if err == nil && (around < minWall+2*day || around > maxWall-2*day) {
		err = jinja.Unsupportedf("local time at the very start or end of the calendar")
	}
	return t.Location(), err
}

// localInstants returns when the local wall clock shows wall: the same instant
// twice as a rule, two where clocks go back, and none where they go forward.
func localInstants(local *time.Location, wall timedelta) (instants []timedelta) {
	for _, near := range []timedelta{wall - day, wall + day} {
		instant := wall - (wallOf(near.asTime().In(local)) - near)
		if wallOf(instant.asTime().In(local)) == wall {
			instants = append(instants, instant)
		}
	}
	return instants
}

// resolve returns m's time in UTC, reading a naive m as local.
func (m moment) resolve(th *jinja.Thread) (timedelta, error) {
	if m.zone != nil {
		return m.instant(), nil
	}
	local, err := localZone(th, m.wall)
	if err != nil {
		return 0, err
	}
	switch instants := localInstants(local, m.wall); {
	case len(instants) == 0:
		return 0, jinja.Unsupportedf("a naive datetime that the local clock skips")
	case m.fold:
		return instants[len(instants)-1], nil
	default:
		return instants[0], nil
	}
}

// at returns an instant in the zone tz, or as a naive local value if there is none.
func (k kind) at(th *jinja.Thread, instant timedelta, tz jinja.Value) (jinja.Value, error) {
	z, err := zoneArg(tz)
	if err != nil {
		return nil, err
	}
	if z != nil {
		return z.fromUTC(instant)
	}
	local, err := localZone(th, instant)
	if err != nil {
		return nil, err
	}
	m := moment{wall: wallOf(instant.asTime().In(local)), kind: k}
	if k == dateKind {
		return m.date(), nil
	}
	instants := localInstants(local, m.wall)
	m.fold = len(instants) == 2 && instants[0] != instant
	return m, nil
}

func (k kind) current(th *jinja.Thread, tz jinja.Value) (jinja.Value, error) {
	t, err := readClock(th)
	if err != nil {
		return nil, err
	}
	return k.at(th, timedelta(t.UnixMicro()), tz)
}

func (k kind) today(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	if _, err := args.Bind("today"); err != nil {
		return nil, err
	}
	return k.current(th, nil)
}

func now(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("now", "tz?")
	if err != nil {
		return nil, err
	}
	return datetimeKind.current(th, bound[0])
}

func utcnow(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	if _, err := args.Bind("utcnow"); err != nil {
		return nil, err
	}
	t, err := readClock(th)
	return NaiveDateTime(t.UTC()), err
}

func (k kind) fromtimestamp(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("fromtimestamp", "timestamp", "tz?")
	if err != nil {
		return nil, err
	}
	if k == dateKind && (len(args.Keywords) > 0 || bound[1] != nil) {
		return nil, typeErrorf("date.fromtimestamp() takes one positional argument")
	}
	instant, err := timestampArg(bound[0])
	if err != nil {
		return nil, err
	}
	if seconds, ok := bound[0].(jinja.Float); ok && k == dateKind && seconds < jinja.Float(floorDiv(instant, second)) {
		instant-- // a date rounds down
	}
	return k.at(th, instant, bound[1])
}

func utcfromtimestamp(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := bindPositional(args, "utcfromtimestamp", "timestamp")
	if err != nil {
		return nil, err
	}
	instant, err := timestampArg(bound[0])
	if err != nil {
		return nil, err
	}
	return moment{wall: instant, kind: datetimeKind}.checked()
}

func timestamp(th *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	if _, err := args.Bind("timestamp"); err != nil {
		return nil, err
	}
	instant, err := m.resolve(th)
	if m.zone != nil {
		return ratio(instant, second), err
	}
	// For naive values CPython rounds twice.
	return jinja.Float(floorDiv(instant, second)) + jinja.Float(floorMod(instant, second))/1e6, err
}

func astimezone(th *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("astimezone", "tz?")
	if err != nil {
		return nil, err
	}
	z, err := zoneArg(bound[0])
	if err != nil {
		return nil, err
	}
	if z != nil && m.zone != nil && z.same(m.zone) {
		return m, nil
	}
	instant, err := m.resolve(th)
	if err != nil {
		return nil, err
	}
	if z == nil {
		local, err := localZone(th, instant)
		if err != nil {
			return nil, err
		}
		z = timezoneOf(instant.asTime().In(local))
	}
	return z.fromUTC(instant)
}
