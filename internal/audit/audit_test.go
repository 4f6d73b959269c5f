package audit

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func TestDifferencesAreNamedAndRepaired(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		stamped := `select id, ` + hourColumn + `, worth, tag, now() as _last_dbt_run_at` + events + inThisHour
		p := newProject(t, db, hourly("keyed", stamped, byID), hourly("by_hour", stamped), hourly("appended", stamped, appends),
			hourly("coarse", stamped, `"unique_key": ["hr", "tag"]`))
		p.build(hours(0, 6))
		p.finds(built, all("6 equal"))

		db.MustExec(`insert into raw.events values (100, '2024-01-01 01:05', 1, 'x');
			delete from raw.events where id = 9;
			update raw.events set worth = 7 where id in (12, 13);
			update raw.events set worth = 7 where id = 16;
			insert into raw.events values (101, '2024-01-01 04:05', 1, 'x')`)
		for _, table := range []string{"keyed", "by_hour", "appended", "coarse"} {
			db.MustExec("insert into mart." + table + " select * from mart." + table + " where id = 20")
		}
		report := p.finds(built, map[string]string{
			"keyed": "1 equal; 01 +1 -0 ~0; 02 +0 -1 ~0; 03 +0 -0 ~2 worth; 04 +1 -0 ~1 worth; 05 +0 -1 ~0",
			"*":     "1 equal; 01 +1 -0 ~0; 02 +0 -1 ~0; 03 +2 -2 ~0 worth; 04 +2 -1 ~0; 05 +0 -1 ~0",
		})
		says(t, report.Text(), "added: id=100\n", "removed: id=9\n", "changed: id=12; id=13\n", "added: id=100, hr=2024-01-01 01:00:00, worth=1")
		report = p.audit(hours(0, 5))
		p.repair(report)
		p.finds(hours(0, 5), all("5 equal"))
	})
}

func TestWhichPartitionsAreTaken(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, byID))
		p.finds(built, all("0 equal"))
		p.finds(hours(23, 25), all("1 equal; 23 +4 -0 ~0"))
		p.build(hours(0, 2))
		p.build(hours(4, 6))
		p.finds(built, all("4 equal"))
		says(t, p.finds(hours(1, 3), all("1 equal; 02 +4 -0 ~0")).Text(), "it has not been built")

		seen := map[string]bool{}
		for range 8 {
			options := hours(0, 8)
			options.SpotCheck = 2
			for _, result := range p.finds(options, all("2 equal")).Models[0].Partitions {
				seen[result.Name] = true
			}
		}
		if len(seen) < 3 {
			t.Errorf("spot checks took only %v", seen)
		}

		early := hours(7, 8)
		early.Range.Now = time.Date(2024, 1, 1, 7, 30, 0, 0, time.UTC)
		p.build(early)
		says(t, p.finds(built, all("5 equal")).Text(), "2024-01-01T07 (open): equal")

		db.MustExec("delete from mart.m where id < 4")
		p.finds(built, all("4 equal; 00 not_compared"))
		p.finds(hours(0, 1), all("0 equal; 00 +4 -0 ~0"))
		db.MustExec("delete from mart.m where id between 16 and 19")
		p.finds(built, all("3 equal; 00 not_compared; 04 +4 -0 ~0"))
		db.MustExec("delete from mart.m")
		says(t, p.audit(built).Text(), "m: 5 different", "its rows are gone from the table")
	})
}

func TestValues(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const odd = `select nullif(id, 4) as "The Id", ` + hourColumn + `, tag as "it's ""x""", cast('{"a": ' || worth || '}' as json) as doc, array[id, worth] as list,
			worth > 1 as is_big, cast('00000000-0000-0000-0000-00000000000' || worth as uuid) as uid, cast(ts as timestamptz) as "At", cast(null as text) as "order"` + events + inThisHour
		p := newProject(t, db, hourly("odd", odd, `"unique_key": "\"The Id\""`))
		p.SetZone("Asia/Kolkata")
		p.build(hours(0, 5))
		p.finds(built, all("5 equal"))
		db.MustExec(`update raw.events set worth = 2 where id = 4; update mart.odd set "order" = '' where "The Id" = 8;
			update raw.events set tag = null where id = 12; update mart.odd set "At" = "At" + interval '1 microsecond' where "The Id" = 16`)
		report := p.finds(built, all(`1 equal; 01 +0 -0 ~1 doc,list,is_big,uid; 02 +0 -0 ~1 order; 03 +0 -0 ~1 it's "x"; 04 +0 -0 ~1 At`))
		says(t, report.Text(), "changed: The Id=NULL")
	})
}

func TestFloatingPointNoise(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const floats = `select id, ` + hourColumn + `, cast(case id when 0 then '0' when 1 then 'NaN' when 2 then 'Infinity' else '0.1234567895' end as double precision) as x,
			cast(id + 0.5 as double precision) as y, cast(0.1 as real) as z` + events + inThisHour
		p := newProject(t, db, hourly("keyed", floats, byID), hourly("keyless", strings.Replace(floats, "select id,", "select", 1)))
		p.build(hours(0, 4))
		for _, table := range []string{"mart.keyed", "mart.keyless"} {
			// This is just within the tolerance, so that most values cross to another step of any rounding.
			db.MustExec("update " + table + " set x = x * (1 - 9e-10 * (cast(y - 0.5 as int) % 2)) + 1e-17, y = y * (1 + 9e-10), z = z * (1 + 2e-7)")
		}
		p.finds(built, all("4 equal"))
		for _, table := range []string{"mart.keyed", "mart.keyless"} {
			db.MustExec("update " + table + " set y = y * (1 + 1e-7) where y between 5 and 6; update " + table + " set z = null where y between 9 and 10;" +
				"update " + table + " set x = 1 where y between 1 and 2")
		}
		report := p.audit(built, "keyless")
		says(t, report.Text(), "1 equal, 3 different", "T01: 1 added, 1 removed", "T02: 1 added, 1 removed")
		p.define(hourly("keyed", floats, byID))
		p.finds(built, all("1 equal; 00 +0 -0 ~1 x; 01 +0 -0 ~1 y; 02 +0 -0 ~1 z"))
	})
}

func TestValuesAreComparedAsStored(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		model := func(values string) testproject.Node {
			return hourly("m", "select id, "+hourColumn+", "+values+events+inThisHour, byID)
		}
		p := newProject(t, db, model("worth, cast(1 as numeric) as amount, cast(ts as date) as on_day, cast('1' as varchar(3)) as code"))
		p.build(hours(0, 3))
		p.define(model("worth * 1.00 as worth, 1.000 as amount, date_trunc('day', ts) as on_day, 1 as code"))
		p.finds(built, all("3 equal"))
		p.define(model("case id when 4 then 1.2 else worth end as worth, 1 as amount, case id when 9 then ts else date_trunc('day', ts) end as on_day, case id when 0 then '1 and more' else '1' end as code"))
		says(t, p.finds(built, all("0 equal; 00 +0 -0 ~1 code; 01 +0 -0 ~1 worth; 02 +0 -0 ~1 on_day")).Text(), "earlier logic built it")
	})
}

func TestColumnsGainedAndLost(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, byID))
		p.build(hours(0, 2))
		p.define(hourly("m", "select 2 as extra, worth, id, "+hourColumn+events+inThisHour, byID))
		report := p.finds(built, all("2 equal"))
		says(t, report.Text(), "gained extra", "lost tag")
		if !report.ColumnsDiffer() {
			t.Error("the columns do not count as a difference")
		}
		p.define(hourly("m", "select worth, id, "+hourColumn+events+inThisHour, byID, `"on_schema_change": "append_new_columns"`))
		if p.audit(built).ColumnsDiffer() {
			t.Error("a column that is kept on purpose counts as a difference")
		}
	})
}

func TestOneBadPartitionIsNamed(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select id, "+hourColumn+", cast(replace(tag, 'x', '1') as int) as n"+events+inThisHour, byID))
		p.build(hours(0, 24))
		db.MustExec("update raw.events set tag = 'spoilt' where id = 41; update raw.events set tag = '2' where id = 44")
		report := p.finds(built, all("22 equal; 10 failed; 11 +0 -0 ~1 n"))
		says(t, report.Text(), "spoilt")

		db.MustExec("update raw.events set tag = 'spoilt'")
		report = p.audit(built)
		if report.Count(Failed) != 24 || !report.Failed() {
			t.Errorf("not all failed:\n%s", report.Text())
		}
	})
}

func TestAuditNeedsNoRightToWrite(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	p := newProject(t, db, hourly("m", hourOfRows, byID))
	p.build(hours(0, 2))
	db.MustExec("delete from mart.m where id = 5; alter database " + db.Name() + " set default_transaction_read_only = on")
	p.finds(built, all("1 equal; 01 +1 -0 ~0"))
}

func TestThroughDbt(t *testing.T) {
	if dbtcli.Available() != nil {
		testdb.MissingDbt(t, "needs dbt, with the adapters for PostgreSQL and DuckDB")
	}
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select *, array[id] as list, cast(id as double precision) as x from ("+hourOfRows+") own", byID))
		p.build(hours(0, 3))
		db.MustExec("update raw.events set tag = '' where id = 5")
		options := built
		options.Via, options.Threads = run.ViaDbt, 1
		p.finds(options, all("2 equal; 01 +0 -0 ~1 tag"))
	})
}

func TestValuesStayTextAndSecretsHidden(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_KEY", "hunter2")
	db := testdb.DuckDB(t)
	p := newProject(t, db, hourly("m", hourOfRows, `"unique_key": ["id", "tag"]`))
	p.build(hours(0, 1))
	db.MustExec("update raw.events set tag = 'hunter2 `<b>@all' || chr(10) || '# x' || chr(27) where id = 1")
	report := p.audit(built)
	says(t, report.Markdown(), "  - added: `` id=1, tag=***** `<b>@all # x  ``\n")
	for _, output := range []string{report.Text(), report.Markdown(), string(must(json.Marshal(report)))} {
		if strings.Contains(output, "hunter2") || strings.Contains(output, "\x1b") || strings.Contains(output, "\n# x") {
			t.Errorf("unsafe output:\n%s", output)
		}
	}
}
