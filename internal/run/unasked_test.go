package run

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

const totals = "select _partition_hourly, count(*) as n" + ownRows + " group by 1"

func TestAPartitionIsNotRebuiltFromATrimmedInput(t *testing.T) {
	for name, sql := range map[string]string{"a source with a time": totals, "a table that dbt does not know": strings.Replace(totals, "{{ source('raw', 'events') }}", "raw.events", 1)} {
		for _, recorded := range []bool{true, false} {
			t.Run(fmt.Sprint(name, recorded), func(t *testing.T) {
				onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
					p := newProject(t, db, hourly("m", sql))
					onEmpty := func(choice guard.OnEmpty) Options { return hours(1, 2).but(func(o *Options) { o.OnEmpty = choice }) }
					p.run(hours(0, 3))
					if !recorded {
						db.MustExec("drop table mart." + ledger.Table)
					}
					db.MustExec("delete from raw.events where id < 6")
					p.leaves("m", func() {
						p.call(Run, onEmpty("")).steps("m", "failed").says("would lose rows", unchanged, "--on-empty clear")
						automatic := p.call(Run, hours(0, 3).but(func(o *Options) { o.Missing = true })).steps("m", "skipped").says("keeps the rows")
						if automatic.Error > 0 {
							t.Error("a partition that nobody asked for failed the call")
						}
						p.call(Retry, noRange()).steps("m", "")
						p.call(Run, onEmpty(guard.KeepWhenEmpty)).steps("m", "skipped")
						p.run(hours(2, 3))
					})
					p.run(onEmpty(guard.ClearWhenEmpty))
					p.has("select n from mart.m order by _partition_hourly", "4 2 4")
				})
			})
		}
	}
}

func TestAnInputThatAlwaysStartedLateIsNotTrimmed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", totals))
		db.MustExec("delete from raw.events where id < 2")
		p.run(hours(0, 2))
		db.MustExec("delete from raw.events where id = 3")
		p.run(hours(0, 1))
		p.has("select n from mart.m order by _partition_hourly", "1 4")
	})
}

func TestATableThatReadsThePartitionIsRebuiltOnlyIfSelected(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		history := testproject.Model("history", eventRows+" where ts < "+thisHour+" + interval '1 hour'", `"materialized": "table", "meta": {"dbtpart": {"enabled": false}}`)
		p := newProject(t, db, history, copyOf("m", "history"))
		db.MustExec("create schema mart; create table mart.history as select *, date_trunc('hour', ts) as _partition_hourly from raw.events")
		p.leaves("history", func() {
			p.call(Run, hours(1, 2), "m").says("not selected", unchanged, "--exclude history")
			db.Release()
			excluding := must(p.open(longAfter, "m").Reopen(func(o *project.Options) { o.Exclude = []string{"history"} }))
			must(Run(t.Context(), excluding, hours(1, 2)))
		})
		p.holds("m", "1|4")
	})
}

func TestAWriteDoesNotInheritTheVarsOfDbtsLastCall(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newLiveProject(t, db, nil, hourly("m", hourOfRows+" and id < {{ var('below', 99) }}"),
			hourly("renamed", "{{ config(alias='below_' ~ var('below', 99)) }}"+hourOfRows))
		db.Release()
		command := exec.CommandContext(t.Context(), "dbt", "compile", "--vars", "{below: 1, target_partition: '2024-01-01T00:00'}")
		command.Dir = p.Dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		p.call(Run, hours(0, 1)).says("the alias of renamed", "dbt parse", unchanged)
		p.run(hours(0, 1), "m")
		p.holds("m", "0|4")
	})
}

func TestASecretInVarsNeverReachesTheLedger(t *testing.T) {
	p := newProject(t, testdb.DuckDB(t), hourly("m", hourOfRows))
	for _, middle := range []string{"-", "&", "<", `"`, `\`, "é", "''", "\n  "} {
		secret := "hidden" + middle + "words"
		t.Setenv("DBT_ENV_SECRET_TOKEN", secret)
		p.vars = "{token: '" + secret + "'}"
		p.run(hours(0, 1))
		p.has("select count(*) from mart.dbtpart_ledger where detail like '%hidden%' or detail like '%words%'", "0")
	}
}

func TestViaDirectIsRefusedWhereOnlyDbtConnects(t *testing.T) {
	t.Parallel()
	o, sent := newCloudProject(t, "ads", "snowflake", "fct_impressions").run(only("2022-12-16T10").but(func(o *Options) { o.Via = Direct }))
	o.says("use --via dbt")
	if strings.TrimSpace(sent) != "" {
		t.Errorf("it sent %s", sent)
	}
}
