package project_test

import "testing"

func TestInputIsWatchedByTheColumnNamed(t *testing.T) {
	const from, shipped, own = "select id from " + rawLog + " where ", "log.shipped 0,0 session", "log.at 0,0 session"
	for sql, want := range map[string]string{
		from + "left(cast(shipped as text), 10) = " + hour:                                      shipped,
		from + "n > 0 and substr(shipped::text, 1, 10) = " + hour:                               shipped,
		from + "to_char(shipped at time zone 'UTC', 'X') = " + hour:                             shipped,
		from + "strftime(shipped, '%F') = " + hour:                                              shipped,
		from + "format_date('%F', shipped) = " + hour:                                           shipped,
		"select * from (select left(shipped, 10) as d from " + rawLog + ") l where d = " + hour: shipped,
		asks + from + inWindow("shipped"):                                                       shipped,
		asks + from + "cast(shipped as date) = " + hour:                                         shipped,
		asks + from + "left(shipped, 10) = " + hour:                                             shipped,
		asks + from + "shipped >= " + hour + " and shipped < '{{ other }}'":                     shipped,

		from + "concat(region, shipped) = " + hour:                                     own,
		from + inWindow("at") + " and left(file, 10) = " + hour:                        own,
		asks + from + "shipped = " + hour + " and paid = " + hour:                      own,
		asks + "select " + hour + " from " + rawLog + " where shipped = '{{ other }}'": own,
	} {
		if got := spellInputs(readerOf(t, sql, "")); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
		}
	}
}

func TestInputIsWatchedByEachColumn(t *testing.T) {
	const (
		from = "select id from " + rawLog + " where "
		own  = "log.at 0,0 session"
		both = own + "; log.shipped 0,0 session"
	)
	for sql, want := range map[string]string{
		from + "shipped = " + start + " or at = " + start:                                    both,
		from + "(" + inWindow("shipped") + ") or (" + inWindow("at") + ")":                   both,
		from + "n > 0 and (left(shipped, 13) = " + hour + " or left(at, 13) = " + hour + ")": both,
		from + inWindow("shipped") + " union all " + from + inWindow("at"):                   both,
		from + inWindow("at") + " and id in (" + from + "shipped < " + end + ")":             both + " unbounded",
		asks + from + "shipped = " + hour + " or at = " + hour:                               both,
		from + "left(shipped, 13) = " + hour + " or left(paid, 13) = " + hour:                "log.shipped 0,0 session; log.paid 0,0 session",

		from + inWindow("at") + " and" + inWindow("shipped"):                        own,
		from + inWindow("at") + " and (shipped > " + start + " or shipped is null)": own,
		from + "at = " + start + " or region = 'x'":                                 own,
		from + inWindow("at") + " union all " + from + inWindow("AT"):               own,
	} {
		if got := spellInputs(readerOf(t, sql, "")); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
		}
	}
}
