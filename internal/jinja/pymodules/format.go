package pymodules

import (
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

func strftime(th *jinja.Thread, m moment, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("strftime", "format")
	if err != nil {
		return nil, err
	}
	format, err := textArg(bound[0], "strftime")
	if err != nil {
		return nil, err
	}
	if err := th.ReserveText(len(format) * len(time.ANSIC) / 2); err != nil {
		return nil, err
	}
	text, err := m.strftime(format)
	return jinja.Str(text), err
}

// strftime takes the directives on which the C libraries of Linux and macOS agree.
func (m moment) strftime(format string) (string, error) {
	if strings.IndexByte(format, 0) >= 0 {
		return "", jinja.Unsupportedf("a NUL character in a time format")
	}
	t := m.wall.asTime()
	if m.kind == timeKind {
		t = t.AddDate(-70, 0, 0)
	}
	out, start := make([]byte, 0, 64), 0
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		percent, allowed := i, "YmdHMSfzZ%aAbBcCDeFgGhIjklnprRtTuUVwWxXy"
		i++
		if strings.HasPrefix(format[i:], "-") {
			i, allowed = i+1, "dmHIMSjeUWV"
		}
		if i == len(format) || strings.IndexByte(allowed, format[i]) < 0 {
			return "", jinja.Unsupportedf("the time format directive at %.4q", format[percent:])
		}
		switch format[i] {
		case 'Y', 'G', 'C', 'F', 'c':
			if m.wall < firstUnpaddedWall {
				return "", jinja.Unsupportedf("formatting a year of 1000 or less, which Python versions pad differently")
			}
		case 'z', 'Z':
			out, start = timefmt.AppendFormat(out, t, format[start:percent]), i+1
			if m.zone != nil && format[i] == 'z' {
				out = appendOffset(out, m.zone.offset, "")
			} else if m.zone != nil {
				out = append(out, m.zone.tzname()...)
			}
		}
	}
	return string(timefmt.AppendFormat(out, t, format[start:])), nil
}

var firstUnpaddedWall = wallOf(time.Date(1001, 1, 1, 0, 0, 0, 0, time.UTC))

func appendOffset(out []byte, offset timedelta, separator string) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	out = appendTwoDigits(append(out, sign), offset/hour)
	out = appendTwoDigits(append(out, separator...), offset%hour/minute)
	if offset%minute != 0 {
		out = appendTwoDigits(append(out, separator...), offset%minute/second)
	}
	return out
}

func appendTwoDigits(out []byte, n timedelta) []byte {
	return append(out, byte('0'+n/10), byte('0'+n%10))
}

// timespecs give how much of 15:04:05.000000 is kept.
var timespecs = map[string]int{"hours": 2, "minutes": 5, "seconds": 8, "milliseconds": 12, "microseconds": 15}

func (m moment) isoformat(separator, timespec string) (string, error) {
	t, out := m.wall.asTime(), make([]byte, 0, 48)
	if m.kind&dateKind != 0 {
		out = timefmt.AppendFormat(out, t, "%Y-%m-%d")
	}
	if m.kind == datetimeKind {
		out = append(out, separator...)
	}
	if m.kind&timeKind != 0 {
		size, ok := timespecs[timespec]
		switch {
		case ok:
		case timespec != "auto":
			return "", valueErrorf("Unknown timespec value %.40q", timespec)
		case m.wall%second == 0:
			size = len(time.TimeOnly)
		default:
			size = timespecs["microseconds"]
		}
		out = timefmt.AppendFormat(out, t, "%H:%M:%S.%f")[:len(out)+size]
	}
	if m.zone != nil {
		out = appendOffset(out, m.zone.offset, ":")
	}
	return string(out), nil
}
