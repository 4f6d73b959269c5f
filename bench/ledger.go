package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/project"
)

// fillLedger replaces the rows of a first run by those that a run at five past each
// hour would have left: a planned row and a done row for each model.
func fillLedger(p *dbtProject) error {
	hashes := filepath.Join(p.bench.scratch, "hashes.tsv")
	if err := writeHashes(p, hashes); err != nil {
		return err
	}
	return p.bench.exec(
		"delete from analytics.dbtpart_ledger where state <> 'created'",
		fmt.Sprintf("update analytics.dbtpart_ledger set started_at = '%s', finished_at = '%[1]s'", hour(1)),
		"create temporary table hashes (hour int, shape int, hash text)",
		`\copy hashes from '`+strings.ReplaceAll(hashes, "'", "''")+"'",
		// Building the indexes afterwards is several times faster.
		`create temporary table indexes as select indexname, indexdef from pg_indexes where schemaname = 'analytics' and tablename = 'dbtpart_ledger'`,
		forEachIndex(`'drop index analytics.' || indexname`),
		fmt.Sprintf(`
			insert into analytics.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count,
				sql_hash, started_at, finished_at, run_id, detail, strayed)
			select 1, 'm' || lpad((n * %[3]d)::text, 5, '0'), state, 'hour', start, start + interval '1 hour', case when done then 60 end,
				case when done then hashes[n %% %[4]d + 1] end, called + done::int * (n + 1) * interval '50 ms', called + done::int * (n + 2) * interval '50 ms',
				run, case when not done then detail end, false
			from (
				select start, called, hashes, left(md5(hour::text), 16) as run, to_char(called, '"{\"now\":\""YYYY-MM-DD"T"HH24:MI:SS"Z\"}"') as detail
				from (select hour, array_agg(hash order by shape) from hashes group by hour) as hours (hour, hashes),
					lateral (select timestamp '%[1]s' + hour * interval '1 hour') as starts (start),
					lateral (select start + interval '65 minutes') as calls (called)
				where hour not in (%[5]s) order by hour
			) as runs,
			lateral (
				select * from (values ('planned', false), ('done', true)) as states (state, done), generate_series(0, %[2]d - 1) as n
				where start is not null order by done, n offset 0
			) as entries`,
			hour(0), hourlyModels, hourlyEvery, len(hourlyShapes), strings.Join(strings.Fields(strings.Trim(fmt.Sprint(gaps), "[]")), ", ")),
		"set maintenance_work_mem = '512MB'",
		forEachIndex("indexdef"),
		"vacuum analyze analytics.dbtpart_ledger",
	)
}

func forEachIndex(statement string) string {
	return "do $$ declare step text; begin for step in select " + statement + " from indexes loop execute step; end loop; end $$"
}

// writeHashes lists the hash of each shape's SQL in each hour, so that no partition counts as changed.
func writeHashes(p *dbtProject, file string) error {
	dbtProject, err := project.Open(project.Options{
		ProjectDir: p.dir, ProfilesDir: p.dir, Select: hourlyNames()[:len(hourlyShapes)], Now: firstHour,
	})
	if err != nil {
		return err
	}
	models, err := dbtProject.Selected()
	if err != nil {
		return err
	}
	var lines strings.Builder
	for shape, model := range models {
		for n := range threeYears {
			fmt.Fprintf(&lines, "%d\t%d\t%s\n", n, shape, model.Fingerprint(model.Partitioned.At(firstHour.Add(time.Duration(n)*time.Hour))))
		}
	}
	return writeFile(file, lines.String())
}

// forgetLedger leaves the tables as plain dbt would have: with a row in each hour, and no ledger.
func forgetLedger(b *bench) error {
	if err := b.exec("drop table analytics.dbtpart_ledger, analytics.dbtpart_ledger_summary"); err != nil {
		return err
	}
	return fillTables(b, "=")
}

// fillTables adds a row to each table for each hour that is a gap, with "=", or that is none, with "<>".
func fillTables(b *bench, operator string) error {
	var missed []string
	for _, gap := range gaps {
		missed = append(missed, "timestamp ''"+hour(gap)+"''")
	}
	return b.exec(fmt.Sprintf(`do $$ declare t record; begin
		for t in select table_name, string_agg(column_name, ', ') as names, string_agg('g.hour', ', ') as hours from information_schema.columns
			where table_schema = 'analytics' and column_name in ('_partition_hourly', 'impression_at') group by 1 loop
			execute format('insert into analytics.%%I (%%s) select %%s from generate_series(timestamp %%L, %%L, interval ''1 hour'') as g(hour)'
				' where (g.hour in (%s)) %s true',
				t.table_name, t.names, t.hours, '%s', '%s');
		end loop; end $$`, strings.Join(missed, ", "), operator, hour(0), hour(threeYears-1)), "vacuum analyze")
}
