package audit

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

const noColumn = `"meta": {"dbtpart": {"grain": "hour"}}`

func TestPartitionsThatShareKeys(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		// Each key comes back after six rows, so only the last six rows stay.
		const moving = `select id % 6 as id, ` + hourColumn + `, id * worth as n` + events + inThisHour
		p := newProject(t, db, hourly("moving", moving, byID),
			hourly("timeless", `select id % 6 as id, id * worth as n`+events+inThisHour, byID, noColumn),
			hourly("padded", `select id % 6 as id, id * worth as n /* `+strings.Repeat("long ", maxSelectBytes/27)+` */`+events+inThisHour, byID, noColumn))
		p.build(hours(0, 8))
		db.MustExec("update raw.events set worth = 5 where id = 1")
		p.finds(hours(4, 7), all("3 equal"))
		p.define(hourly("moving", moving, byID), hourly("timeless", `select id % 6 as id, id * worth as n`+events+inThisHour, byID, noColumn))
		p.finds(built, all("8 equal"))
		p.finds(hours(0, 1), all("1 equal"))
		p.finds(hours(6, 7), all("1 equal"))

		db.MustExec("update raw.events set worth = 5 where id = 27")
		p.finds(built, all("7 equal; 06 +0 -0 ~1 n"))
		// The key of row 31 falls back to row 25.
		db.MustExec("update raw.events set worth = 1; delete from raw.events where id = 31")
		p.finds(hours(6, 7), map[string]string{"moving": "0 equal; 06 +1 -0 ~0", "timeless": "0 equal; 06 +0 -0 ~1 n"})
		report := p.finds(built, map[string]string{"moving": "6 equal; 06 +1 -0 ~0; 07 +0 -1 ~0", "timeless": "7 equal; 06 +0 -0 ~1 n"})
		p.repair(report)
		p.finds(built, all("8 equal"))
	})
}

func TestLookBacks(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const lookBack = `select id, ` + hourColumn + `, worth, ` + thisHour + ` as written_by` + events +
			` where ts >= ` + thisHour + ` - interval '2 hours' and ts < ` + thisHour + ` + interval '1 hour'`
		declared := declares(`"column": "hr", "writes": {"before": 2, "after": 0}`)
		p := newProject(t, db, hourly("declared", lookBack, declared), hourly("undeclared", lookBack), hourly("keyed", lookBack, byID))
		p.build(hours(4, 10))
		p.finds(built, all("6 equal"))
		p.finds(hours(4, 5), all("1 equal"))
		p.finds(hours(7, 10), all("3 equal"))

		db.MustExec("update raw.events set worth = 2 where id = 24")
		want := map[string]string{"keyed": "5 equal; 06 +0 -0 ~1 worth", "*": "5 equal; 06 +1 -1 ~0 worth"}
		p.finds(built, want)
		// Its own window is right, but it wrote the other last.
		p.finds(hours(8, 9), map[string]string{"keyed": "0 equal; 08 +0 -0 ~1 worth", "*": "0 equal; 08 +1 -1 ~0 worth"})
		p.finds(hours(7, 8), all("1 equal"))
		p.repair(p.audit(built))
		p.finds(built, all("6 equal"))

		db.MustExec("drop table mart.dbtpart_ledger") // as if plain dbt had built them
		p.finds(built, all("6 equal"))
		p.finds(hours(5, 6), all("1 equal"))
	})
}

func TestRowsThatArriveLate(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const late = `select id, date_trunc('hour', ts) - (id % 3) * interval '1 hour' as hr, worth` + events + inThisHour
		p := newProject(t, db, hourly("appended", late, appends), hourly("keyed", late, byID))
		p.build(hours(4, 10))
		p.finds(built, all("6 equal"))
		p.finds(hours(5, 6), all("1 equal"))
		db.MustExec("delete from mart.appended where id = 26; delete from mart.keyed where id = 26")
		p.finds(built, all("5 equal; 04 +1 -0 ~0"))
		p.finds(hours(6, 7), all("0 equal; 06 +1 -0 ~0"))
	})
}

func TestMicrobatch(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		config := []string{testproject.Microbatch, `"event_time": "ts", "batch_size": "hour", "begin": "2024-01-01T00:00:00"`}
		sql, want := "select *"+events, "3 equal; 02 +0 -0 ~1 worth"
		if db.Adapter() == "duckdb" { // which drops the rows outside the batch
			config = append(config, `"unique_key": null`)
			sql, want = "select * from {{ source('raw', 'events').render() }} where id < 16", "3 equal; 02 +1 -1 ~0 worth"
		}
		p := newProject(t, db, testproject.Model("m", sql, config...))
		p.build(hours(0, 4))
		p.finds(built, all("4 equal"))
		db.MustExec("update raw.events set worth = 2 where id = 9")
		p.finds(built, all(want))
	})
}

func TestIncrementalBranches(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const rows = `select id, ` + hourColumn + `, worth, {{ 1 if is_incremental() else 0 }} as is_later` + events
		p := newProject(t, db, hourly("labelled", rows+inThisHour, byID),
			hourly("history", rows+` where ts < `+thisHour+` + interval '1 hour' {% if is_incremental() %} and ts >= `+thisHour+` {% endif %}`, byID))
		p.build(hours(2, 5))
		p.finds(built, map[string]string{"labelled": "3 equal", "history": "5 equal"})
		db.MustExec("update mart.labelled set is_later = 0 where id = 12; update raw.events set worth = 2 where id = 0")
		says(t, p.audit(built).Text(), "history: 4 equal, 1 different\n  2024-01-01T00", "labelled: 2 equal, 1 different\n  2024-01-01T03")
	})
}

func TestHeaderReadiesTheSession(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		header, value := "set local app.hour = 'early';", "current_setting('app.hour')"
		if db.Adapter() == "duckdb" {
			header, value = "create or replace temp macro twice(n) as n * 2;", "twice(worth)"
		}
		p := newProject(t, db, hourly("m", "select id, worth, "+hourColumn+", "+value+" as given"+events+inThisHour, byID, `"sql_header": "`+header+`"`))
		p.build(hours(0, 3))
		db.MustExec("delete from mart.m where id = 5")
		p.finds(built, all("2 equal; 01 +1 -0 ~0"))

		const ownHour = `{{ config(sql_header="drop table if exists own; create temporary table own as select cast('" ~ var('target_partition') ~ ":00' as timestamp) as hr;") }}`
		p.define(hourly("own_header", ownHour+"select id, worth, "+hourColumn+events+" where date_trunc('hour', ts) = (select hr from own)", byID))
		p.build(hours(0, 3))
		db.MustExec("update raw.events set worth = 2 where id = 5")
		p.finds(built, all("2 equal; 01 +0 -0 ~1 worth"))
	})
}

func TestTrimmedInputs(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("timed", hourOfRows, byID), hourly("untimed", strings.Replace(hourOfRows, "'events'", "'untimed'", 1), byID))
		db.MustExec("create view raw.untimed as select * from raw.events")
		p.build(hours(0, 5))
		db.MustExec("delete from raw.events where id < 6 or id = 13")
		const want = "2 equal; 00 not_compared; 01 not_compared; 03 +0 -1 ~0"
		says(t, p.finds(built, all(want)).Text(), "2024-01-01T00..2024-01-01T01: not compared; its input raw.events was trimmed")
		p.finds(hours(1, 2), all("0 equal; 01 not_compared"))
		db.MustExec("drop table mart.dbtpart_ledger")
		p.finds(built, all(want))
	})
}

func TestModelsThatCannotBeRecomputed(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const merges = `"incremental_strategy": "merge", ` + byID
		p := newProject(t, db,
			hourly("cumulative", hourOfRows+" {% if is_incremental() %} and id > (select max(id) from {{ this }}) {% endif %}"),
			hourly("asks", "{% if execute %}{% do run_query('select 1') %}{% endif %}"+hourOfRows),
			testproject.Model("one_hour", hourOfRows, `"materialized": "table"`),
			hourly("reads_one", "select * from {{ ref('one_hour') }} where hr = "+thisHour),
			hourly("hooked", hourOfRows, hook("post-hook", "update {{ this }} set worth = 0")),
			hourly("fed", "select * from raw.scratch where hr = "+thisHour, hook("pre-hook", "create table raw.scratch as select 1")),
			hourly("keeps", hourOfRows, merges, `"merge_update_columns": ["worth"]`),
			hourly("headed", hourOfRows, `"sql_header": "delete from raw.events;"`),
			hourly("shapeless", "select id"+events+inThisHour, appends, noColumn),
		)
		report := p.finds(hours(0, 2), all("0 equal; 00 not_compared; 01 not_compared"))
		says(t, report.Text(), "reads its own table", "only dbt can make its SELECT", "it reads one_hour, which holds", "a hook writes to its table",
			"a pre-hook writes to scratch", "its merge keeps", "its sql_header may change", "neither a partition column")
		if report.Failed() || db.Rows("select count(*) from raw.events")[0] != "96" {
			t.Errorf("the audit failed, or ran a header that writes:\n%s", report.Text())
		}

		p.define(hourly("logged", hourOfRows, hook("post-hook", "insert into raw.log select count(*) from {{ this }}; analyze {{ this }}")))
		db.MustExec("create table raw.log (n bigint)")
		p.build(hours(0, 2))
		p.finds(built, all("2 equal"))
	})
}

func TestRowsWithoutATime(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", `select id, case when id % 4 > 0 then date_trunc('hour', ts) end as hr, worth`+events+inThisHour, byID))
		p.build(hours(0, 3))
		p.finds(built, all("3 equal"))
		db.MustExec("update raw.events set worth = 2 where id = 4")
		p.finds(built, all("2 equal; 01 +0 -0 ~1 worth"))
	})
}

func TestPartitionColumnOfText(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", `select id, cast('{{ var("target_partition") }}' as text) as hr, worth`+events+inThisHour))
		p.build(hours(0, 3))
		p.finds(built, all("3 equal"))
		db.MustExec("update raw.events set worth = 2 where id = 4; delete from raw.events where id = 9")
		says(t, p.finds(built, all("1 equal; 01 +1 -1 ~0 worth; 02 +0 -1 ~0")).Text(), "compared by key")
	})
}

func TestTheHourThatComesTwice(t *testing.T) {
	runtest.OnEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, appends, declares(`"column": "hr", "timezone": "America/New_York"`)))
		db.MustExec("update raw.events set ts = ts - interval '57 days'") // to 5 November 2023
		night := hours(4-57*24, 9-57*24)
		p.build(night)
		p.finds(night, all("5 equal"))
		db.MustExec("update raw.events set worth = 2 where id = 5")
		if report := p.audit(night); report.Count(Differs) != 1 {
			t.Error(report.Text())
		}
	})
}
