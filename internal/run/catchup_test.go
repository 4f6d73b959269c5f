package run

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

func TestThreeMissedDaysAreReportedAndFilledByAPlainRun(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		loadEvents(db, "timestamp", "2024-01-01 00:10:00", 24*6, "1 hour")
		p := projectOf(t, db, sumOf("hourly", "hour", "events"), sumOf("daily", "day", "hourly"))
		p.run(asOf("2024-01-01T23:05"), "hourly")
		p.run(asOf("2024-01-02T00:05"))

		back := asOf("2024-01-05T00:05")
		if counts := p.status(back, "hourly").Counts; counts[ledger.Missing] != 72 || counts[ledger.Done] != 2 {
			t.Errorf("before: %v", counts)
		}
		if r := p.run(back); len(r.ran()) != 72+3 || !strings.Contains(r.notes()[0], "catching up") {
			t.Errorf("ran %v, noting %v", r.ran(), r.notes())
		}
		if counts := p.status(back, "hourly").Counts; counts[ledger.Done] != 74 || len(counts) != 1 {
			t.Errorf("after: %v", counts)
		}
		expect(t, "days", db.Rows("select worth from mart.daily order by \"at\""), "2", "24", "24", "24")
		expect(t, "the next hour", p.run(asOf("2024-01-05T01:05"), "hourly").ran(), "hourly/2024-01-05T00")
	})
}

func TestFillingAGapRestatesWhatWasBuiltOnIt(t *testing.T) {
	db := testdb.DuckDB(t)
	loadEvents(db, "timestamp", "2024-01-01 00:10:00", 72, "1 hour")
	p := projectOf(t, db, sumOf("hourly", "hour", "events"), sumOf("daily", "day", "hourly"))
	p.run(between("2024-01-01T20", "2024-01-01T22"))
	p.run(between("2024-01-01T23", "2024-01-03"))
	expect(t, "steps", p.run(asOf("2024-01-03T00:05")).ran(), "daily/2024-01-01", "daily/2024-01-02", "hourly/2024-01-01T22", "hourly/2024-01-02T23")
	expect(t, "days", db.Rows("select worth from mart.daily order by \"at\""), "4", "24")
}

func TestABatchLeftOpenIsFinishedLaterThanLookbackReaches(t *testing.T) {
	db := testdb.DuckDB(t)
	loadEvents(db, "timestamp", "2024-01-01 00:10:00", 24*9, "1 hour")
	p := projectOf(t, db, model{
		name: "copied", sql: "select * from {{ source('raw', 'events') }}",
		config: object{"incremental_strategy": "microbatch", "batch_size": "day", "begin": "2024-01-01"},
	})
	expect(t, "a first run", p.run(asOf("2024-01-02T12")).ran(), "copied/2024-01-01", "copied/2024-01-02")
	isOpen := func(s state.PartitionReport) bool { return s.State == ledger.Open }
	expect(t, "open", partitionsWhere(p.status(asOf("2024-01-05T12"), "copied"), isOpen), "2024-01-02")
	expect(t, "later", p.run(asOf("2024-01-05T12")).ran(), "copied/2024-01-02", "copied/2024-01-03", "copied/2024-01-04", "copied/2024-01-05")
}

func TestMissingFillsSinceBeginAndSparesWhatDbtBuilt(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		loadEvents(db, "timestamp", "2024-01-02 00:10:00", 24*5, "1 hour")
		daily := sumOf("daily", "day", "events")
		daily.meta["begin"] = "2024-01-01"
		p := projectOf(t, db, daily)
		db.MustExec(`create schema mart; create table mart.daily as select timestamp '2024-01-03' as "at", cast(7 as bigint) as worth`)
		missing := asOf("2024-01-05T09")
		missing.Missing = true
		expect(t, "steps", p.run(missing).ran(), "daily/2024-01-01", "daily/2024-01-02", "daily/2024-01-04")
		expect(t, "rows", db.Rows(`select worth from mart.daily order by "at"`), "24", "7", "24")
		expect(t, "again, though one day is empty", p.run(missing).ran())
		expect(t, "seen in the table", partitionsWhere(p.status(missing, "daily"), func(s state.PartitionReport) bool { return s.Unrecorded }), "2024-01-03")
	})
}

func TestMissingNeedsAStart(t *testing.T) {
	db := testdb.DuckDB(t)
	loadEvents(db, "timestamp", "2024-01-01", 1, "1 hour")
	missing := asOf("2024-01-05")
	missing.Missing = true
	if err := projectOf(t, db, sumOf("daily", "day", "events")).call(Run, missing).err; err == nil || !strings.Contains(err.Error(), "'begin'") {
		t.Errorf("got %v", err)
	}
}

func TestBatchCoversSeveralPartitionsAndRecordsEach(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		loadEvents(db, "timestamp", "2024-01-01 00:10:00", 7, "1 hour")
		wide := sumOf("wide", "hour", "events")
		wide.meta["batchable"] = true
		p := projectOf(t, db, wide, sumOf("narrow", "hour", "events"))
		options := between("2024-01-01T00", "2024-01-01T09")
		options.Batch = 4
		r := p.run(options)
		expect(t, "steps", r.ran(), append(stepsOf("narrow", "2024-01-01", 0, 9),
			"wide/2024-01-01T00", "wide/2024-01-01T01..2024-01-01T04", "wide/2024-01-01T05..2024-01-01T08")...)
		expect(t, "rows", db.Rows("select * from mart.wide order by 1"), db.Rows("select * from mart.narrow order by 1")...)
		recorded := func(name string) (rows []string) {
			for _, s := range p.status(options, name).Partitions {
				if s.Rows == nil {
					t.Fatalf("%s %s has no count of rows", name, s.Partition)
				}
				rows = append(rows, fmt.Sprint(s.Partition, s.State, *s.Rows, s.Changed))
			}
			return rows
		}
		expect(t, "ledger", recorded("wide"), recorded("narrow")...)

		// One hour of a batch comes out empty: that is not passed over either.
		db.MustExec("delete from raw.events where id = 5")
		if r := p.call(Run, options, "wide"); r.Error != 4 || !slices.ContainsFunc(r.Problems, func(e Event) bool { return strings.Contains(e.Message, "--on-empty") }) {
			t.Errorf("got %+v", r.Summary)
		}
		options.OnEmpty = guard.ClearWhenEmpty
		p.run(options)
		expect(t, "rows once cleared", db.Rows("select * from mart.wide order by 1"), db.Rows("select * from mart.narrow order by 1")...)
	})
}

func TestStatusSeesEachHourThatDbtBuiltInAnyKindOfColumn(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := projectOf(t, db, sumOf("hourly", "hour", "events"))
		p.SetZone("Asia/Tokyo")
		for _, column := range []string{"hour", "hour at time zone 'UTC'", "cast(hour as text)"} {
			db.MustExec(`drop schema if exists mart cascade; create schema mart; create table mart.hourly as select ` + column + ` as "at", 1 as worth
				from (select timestamp '2024-01-01 22:00' + n * interval '1 hour' as hour from generate_series(0, 52) as g(n) where n not in (26, 49)) hours`)
			expect(t, column, p.marks(asOf("2024-01-04T04:30")),
				"hourly 2024-01-01T22..2024-01-03T00 done\n", "hourly 2024-01-03T00..2024-01-03T01 missing\n", "hourly 2024-01-03T01..2024-01-03T23 done\n",
				"hourly 2024-01-03T23..2024-01-04T00 missing\n", "hourly 2024-01-04T00..2024-01-04T03 done\n", "hourly 2024-01-04T03..2024-01-04T04 missing\n")
		}
	})
}
