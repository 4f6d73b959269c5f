package check

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

func TestUndeclaredReads(t *testing.T) {
	const (
		start    = partitionVar + "::timestamp"
		from     = "select id from {{ ref('parent') }} where _partition_hourly"
		lookBack = from + " between " + start + " - interval '7 hours' and " + start
	)
	declaring := func(margin string) string { return `"meta": {"dbtpart": {"reads": {"parent": ` + margin + `}}}` }
	for name, c := range map[string]struct {
		model node
		want  string
	}{
		"plain":                 {hourly(lookBack), "inferred that from its SQL\n    fix: add meta={'dbtpart': {'reads': {'parent': {'before': 7}}}}"},
		"further than declared": {hourly(lookBack, declaring(`{"before": 3}`)), "declare meta={'dbtpart': {'reads': {'parent': {'before': 7}}}}"},
		"the next hour":         {hourly(from + " = " + start + " + interval '1 hour'"), "{'after': 1}"},
		"unbounded":             {hourly(from + " <= " + start), "for all time before"},
		"open-ended":            {hourly(from + " >= " + start), "for all time after"},
		"the day so far":        {hourly(from + " between date_trunc('day', " + start + ") and " + start), "{'before': 23}"},
		"not understood":        {hourly(from + " >= " + start + " - make_interval(hours => 7) and _partition_hourly <= " + start), "cannot compute"},
		"above a lag":           {hourly("select * from (select *, lag(id) over (order by _partition_hourly) as p from {{ ref('parent') }}) w where _partition_hourly = " + start), "{'parent': {'before': N}}"},

		"above a dedupe":            {model: hourly("select * from (select *, row_number() over (partition by id order by v) as n from {{ ref('parent') }}) w where n = 1 and _partition_hourly = " + start)},
		"declared":                  {model: hourly(lookBack, declaring(`{"before": 7}`))},
		"declared, exclusive":       {model: hourly(from+" > "+start+" - interval '7 hours' and _partition_hourly <= "+start, declaring(`{"before": 6}`))},
		"unbounded and declared":    {model: hourly(from+" <= "+start, declaring(`{"before": 48}`))},
		"its own window":            {model: hourly(from + " between " + start + " and " + start + " + interval '1 hour' - interval '1 microsecond'")},
		"its window in other words": {model: hourly("select id from {{ ref('parent') }} where to_char(_partition_hourly, 'YYYY-MM-DD') = " + partitionVar)},
		"a source":                  {model: hourly("select id from {{ source('raw', 'log') }} where at <= " + start)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testproject.Write(t, nil, c.model, testproject.Source("log", `"event_time": "at"`),
				testproject.Model("parent", "select id from t where _partition_hourly = "+partitionVar, testproject.Hourly))
			report, err := checkProject(t, manifest.Options{ProjectDir: dir})
			if err != nil {
				t.Fatal(err)
			}
			if text := report.Text(); !strings.Contains(text, c.want) || strings.Contains(text, string(UndeclaredReads)) != (c.want != "") {
				t.Errorf("want %q in\n%s", c.want, text)
			}
		})
	}
}
