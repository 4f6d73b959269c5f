package project_test

import (
	"testing"

	tp "github.com/dbtpart/dbtpart/internal/testproject"
)

func TestFilterAboveOtherRows(t *testing.T) {
	const own, earlier, all = "log.at 0,0 session", "log.at 0,0 session unbounded", "log.at 0,0 session unbounded open"
	with := func(function string) string { return "select id, at, " + function + " as x from " + rawLog }
	for inner, want := range map[string]string{
		with("lag(n) over (order by at)"):                                          earlier,
		with("lag(n) ignore nulls over w") + " window w as (order by at)":          earlier,
		with("sum(n) over (partition by id order by at)"):                          earlier,
		with("row_number() over (partition by id order by at)"):                    earlier,
		with("lead(coalesce(n, 0)) over (order by at)"):                            all,
		with("lag(n) over (order by at desc)"):                                     all,
		with("sum(n) over (partition by id)"):                                      all,
		with("sum(n) over (order by at rows between 1 preceding and 1 following)"): all,
		"select id, min(at) as at from " + rawLog + " group by id":                 earlier,
		"select id, min(seen)::timestamp as at from " + rawLog + " group by id":    "log.seen 0,0 session unbounded",
		"select id, min(seen) over (partition by id) as at from " + rawLog:         "log.seen 0,0 session unbounded open",
		"select id, max(at) as at from " + rawLog + " group by id":                 all,

		with("sum(n) over (partition by id, at)"):                                                                          own,
		with("sum(n) over w") + " window w as (partition by at)":                                                           own,
		with("1") + " qualify row_number() over (partition by id order by at desc) = 1":                                    own,
		"select distinct on (id) * from " + rawLog + " order by id, at desc":                                               own,
		with("max(n)") + " group by id, at":                                                                                own,
		"select * from (" + with("rank() over (partition by id order by at)") + ") r where x = 1":                          own,
		"select date_trunc('hour', at) as h, min(at) as at from " + rawLog + " group by 1":                                 own,
		"select date_trunc('hour', l.at) as at, sum(n) over (partition by date_trunc('hour', l.at)) from " + rawLog + " l": own,
		with("lag(n) over (order by at)") + " where at >= " + start + " - interval '3 hours' and at < " + end:              "log.at 3,0 session",
	} {
		if got := spellInputs(readerOf(t, "with c as ("+inner+") select * from c where"+inWindow("at"), "")); got != want {
			t.Errorf("in a CTE, %s\ngot  %s\nwant %s", inner, got, want)
		}
		if got := spellInputs(readerOf(t, "select * from {{ ref('v') }} where"+inWindow("at"), "", tp.Model("v", inner))); got != want {
			t.Errorf("in a view, %s\ngot  %s\nwant %s", inner, got, want)
		}
	}
	for sql, want := range map[string]string{
		"select id from " + rawLog + " group by id having" + inWindow("min(at)"):               earlier,
		"select id, min(at) as seen from " + rawLog + " group by id having" + inWindow("seen"): earlier,
		with("lag(n) over (order by at)") + " qualify" + inWindow("at"):                        earlier,
		with("lag(n) over (order by at)") + " where" + inWindow("at"):                          own,
	} {
		if got := spellInputs(readerOf(t, sql, "")); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
		}
	}
}
