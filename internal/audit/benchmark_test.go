package audit

import (
	"fmt"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

// BenchmarkAgainstRebuild times an audit beside a rerun of the same partitions, and then one that finds a changed row.
func BenchmarkAgainstRebuild(b *testing.B) {
	for _, size := range []struct{ hours, rows int }{{2160, 100}, {3, 500_000}} {
		for name, open := range map[string]func(testing.TB) testdb.DB{"postgres": testdb.Postgres, "duckdb": testdb.DuckDB} {
			b.Run(fmt.Sprintf("%s/%dx%d", name, size.hours, size.rows), func(b *testing.B) { race(b, open(b), size.hours, size.rows) })
		}
	}
}

func race(b *testing.B, db testdb.DB, count, rowsEach int) {
	db.MustExec(fmt.Sprintf(`create schema raw;
		create table raw.events as select n as id, hr + n %% 3600 * interval '1 second' as ts, hr, case n %% 2 when 0 then 'web' else 'app' end as tag, n %% 97 as worth
		from (select n, timestamp '2024-01-01' + cast(floor(n / %[2]d) as int) * interval '1 hour' as hr from generate_series(0, %[1]d * %[2]d - 1) as g(n)) numbers`, count, rowsEach))
	if db.Adapter() == "postgres" {
		db.MustExec("create index on raw.events (hr); vacuum analyze raw.events")
	}
	p := &testProject{runtest.New(b, db, hourly("m", "select *"+events+" where hr = "+thisHour), testproject.Source("events")), b}
	options := hours(0, count)
	options.Range.Now = now.AddDate(1, 0, 0)
	p.build(options)
	if db.Adapter() == "postgres" {
		db.MustExec("create index on mart.m (hr); vacuum analyze mart.m")
	}
	seconds := map[string]float64{}
	timed := func(name string, work func()) {
		began := time.Now()
		work()
		seconds[name] += time.Since(began).Seconds()
	}
	audit := func(differing int) func() {
		return func() {
			if report := p.audit(options); report.Count(Equal) != count-differing || report.Count(Differs) != differing {
				b.Fatal(report.Text())
			}
		}
	}
	for b.Loop() {
		timed("audit-s", audit(0))
		db.MustExec("update raw.events set worth = worth + 1 where id = 7")
		timed("one-differs-s", audit(1))
		timed("rebuild-s", func() { p.build(options) })
	}
	for name, total := range seconds {
		b.ReportMetric(total/float64(b.N), name)
	}
}
