package main

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

// scopedProject is the scopes fixture under real dbt. Its hours 0, 10 and 15 each hold one bad row.
type scopedProject struct {
	*testing.T
	db        testdb.DB
	dir, zone string
	hour      string // the one that dbt last ran
}

func eachScopedProject(t *testing.T, test func(p *scopedProject)) {
	if _, err := exec.LookPath("dbt"); err != nil {
		testdb.MissingDbt(t, "needs dbt on PATH")
	}
	for adapter, open := range map[string]func(testing.TB) testdb.DB{"duckdb": testdb.DuckDB, "postgres": testdb.Postgres} {
		t.Run(adapter, func(t *testing.T) {
			t.Parallel()
			p := &scopedProject{T: t, db: open(t), dir: fixtures.Copy(t, "scopes", adapter, fixtures.Parsed), zone: "UTC"}
			p.db.MustExec(fixtures.Get(t, "scopes").LoadSQL(t))
			p.edit("profiles.yml", "target: duckdb", "target: "+adapter, "warehouse.duckdb", p.db.Path(), fixtures.PostgresDatabase, p.db.Name())
			p.edit("profiles.yml", "    "+adapter+":\n", "    "+adapter+": &usual\n", "      threads: 4\n", "      threads: 4\n    other: *usual\n")
			test(p)
		})
	}
}

func (p *scopedProject) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *scopedProject) read(name string) string {
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	p.must(err)
	return string(text)
}

func (p *scopedProject) write(name, text string) {
	p.must(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

func (p *scopedProject) edit(name string, oldNew ...string) {
	p.write(name, strings.NewReplacer(oldNew...).Replace(p.read(name)))
}

func (p *scopedProject) table(name string) string {
	return map[string]string{"duckdb": "main.", "postgres": "analytics."}[p.db.Adapter()] + name
}

func (p *scopedProject) dbtpart(args ...string) string {
	p.Helper()
	var stdout, stderr bytes.Buffer
	if code := execute(slices.Concat([]string{"dbtpart"}, args, []string{"--project-dir", p.dir, "--profiles-dir", p.dir}), &stdout, &stderr); code != 0 {
		p.Fatalf("dbtpart %v: exit %d\n%s", args, code, &stderr)
	}
	p.Log(stderr.String())
	return strings.TrimSpace(stdout.String())
}

// dbt returns each node's status, and each test's count of failures.
func (p *scopedProject) dbt(scopes string, args ...string) map[string]string {
	p.Helper()
	p.db.Release()
	if args[0] == "run" || args[0] == "build" {
		start, err := time.Parse("2006-01-02T15", "2024-01-01T"+p.hour)
		p.must(err)
		args = append(args, "--event-time-start", start.Format(time.DateTime), "--event-time-end", start.Add(time.Hour).Format(time.DateTime))
	}
	command := exec.Command("dbt", append(args, "--vars", `{target_partition: "2024-01-01T`+p.hour+`:00"}`)...)
	command.Dir = p.dir
	command.Env = append(command.Environ(), "DO_NOT_TRACK=1", "TZ="+p.zone, "PGTZ="+p.zone, "PGDATABASE="+p.db.Name(), "DBTPART_SCOPES="+scopes)
	output, _ := command.CombinedOutput() // a failing test is a result
	if command.ProcessState.ExitCode() > 1 || bytes.Contains(output, []byte("Error in")) {
		p.Fatalf("dbt %v:\n%s", args, output)
	}
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "dbtpart:") {
			p.Log(strings.TrimSpace(line))
		}
	}
	results := map[string]string{}
	if args[0] != "parse" {
		for result := range gjson.Get(p.read("target/run_results.json"), "results").Values() {
			results[strings.Split(result.Get("unique_id").Str, ".")[2]] = strings.TrimSpace(result.Get("status").Str + " " + result.Get("failures").String())
		}
	}
	return results
}

func (p *scopedProject) compile(hour string, flags ...string) {
	p.dbtpart(append([]string{"compile", "--start", "2024-01-01T" + hour, "--end", "2024-01-01T" + hour + ":59"}, flags...)...)
}

func (p *scopedProject) run(hour string, flags ...string) {
	p.hour = hour
	p.dbt("", append([]string{"run"}, flags...)...)
}

func (p *scopedProject) test(flags ...string) map[string]string {
	return p.dbt(p.dbtpart("scopes"), append([]string{"test"}, flags...)...)
}

// start installs the macro, and leaves hour 0, with its bad row, as an old partition.
func (p *scopedProject) start() {
	p.hour = "00"
	p.dbt("", "parse")
	p.dbtpart("init")
	p.run("00")
}

func (p *scopedProject) expect(when string, got map[string]string, wants ...map[string]string) {
	p.Helper()
	all := map[string]string{}
	for _, want := range wants {
		maps.Copy(all, want)
	}
	for name, want := range all {
		if got[name] != want {
			p.Errorf("%s: %s is %q, want %q", when, name, got[name], want)
		}
	}
}

const (
	byStamp  = "stamped_amount either_channel opted_in singular_opted_in has_parent stamped_utc_amount stamped_local_amount stamped_by_dbt_amount stamped_as_text_amount"
	byWindow = "bounded_amount batches_amount"
	byKey    = "stamped_key batches_key"
	unscoped = "opted_out singular stamped_upstream_amount"
)

func each(result string, names ...string) map[string]string {
	results := map[string]string{}
	for name := range strings.FieldsSeq(strings.Join(names, " ")) {
		results[name] = result
	}
	return results
}

func TestDbtTestsOnlyWhatItWrote(t *testing.T) {
	t.Parallel()
	eachScopedProject(t, func(p *scopedProject) {
		p.start()
		p.compile("05", "--as-of", "2030-01-01")
		p.run("05")
		p.expect("a clean hour", p.test(), each("pass 0", byStamp, byWindow, byKey, "last_hour known_channel enough_rows"),
			each("fail 1", unscoped), each("warn 10", "thresholds"))
		p.expect("without the variable", p.dbt("", "test"), each("fail 1", byStamp, byWindow, byKey, unscoped), each("fail 20", "thresholds"))

		for i, turn := range [][2]string{{"10", "Asia/Tokyo"}, {"15", "America/Los_Angeles"}} {
			// A local stamp from further east would lie in the future.
			p.db.MustExec("update " + p.table("stamped_local") + " set _last_dbt_run_at = _last_dbt_run_at - interval '1 day'")
			p.zone = turn[1]
			p.compile(turn[0], "--test-window", "0s")
			p.run(turn[0])
			p.expect("a bad hour in "+p.zone, p.test(), each("fail 1", byStamp, byWindow, byKey, "last_hour"),
				each("warn 1", "known_channel"), each([]string{"fail 2", "fail 3"}[i], unscoped))
		}

		// The next hour runs before any test has passed.
		p.compile("16")
		p.run("16")
		p.expect("after a second compile", p.test(), each("fail 1", byStamp, byWindow, byKey, "last_hour"))

		p.zone = "Asia/Tokyo"
		p.expect("tested in another zone than it ran in", p.test("-s", "stamped_local", "stamped_utc"),
			each("fail 3", "stamped_local_amount"), each("fail 1", "stamped_utc_amount"))

		since := gjson.Get(p.read("target/dbtpart_runs.json"), `*.model\.scopes\.stamped.since`).Time()
		p.db.MustExec("update " + p.table("stamped") + " set _last_dbt_run_at = _last_dbt_run_at - interval '2 hours'")
		p.compile("16", "-s", "stamped", "--since", since.Add(-2*time.Hour).Format(time.RFC3339Nano))
		p.expect("two hours later", p.test("-s", "stamped"), each("fail 1", "stamped_amount last_hour stamped_key"))
		p.expect("two hours later, without the variable", p.dbt("", "test", "-s", "last_hour"), each("pass 0", "last_hour"))

		p.must(os.Remove(filepath.Join(p.dir, "target", "dbtpart_runs.json")))
		p.compile("16")
		p.expect("compiled only after the run", p.test(), each("fail 3", byStamp, byWindow, byKey, "last_hour"))
	})
}

func TestDbtTestsAreWholeInDoubt(t *testing.T) {
	t.Parallel()
	eachScopedProject(t, func(p *scopedProject) {
		p.start()
		p.compile("05")
		early := p.dbtpart("scopes")
		p.run("10")
		p.expect("dbt ran another hour", p.test(), each("fail 2", byStamp, byWindow, byKey))

		// Only the table and dbt's batch files can show the earlier run.
		p.run("05")
		p.expect("dbt ran two hours", p.test(), each("fail 1", "stamped_amount"), each("fail 2", "stamped_utc_amount batches_amount"))
		p.expect("the variable is older than the run", p.dbt(early, "test"), each("fail 1", "stamped_amount"), each("fail 2", byWindow, "stamped_utc_amount"))

		p.compile("06", "--test-window", "0s")
		p.hour = "06"
		scopes, models := p.dbtpart("scopes"), []string{"-s", "stamped_utc", "bounded", "batches"}
		p.expect("dbt build", p.dbt(scopes, append([]string{"build"}, models...)...), each("pass 0", byWindow, "stamped_utc_amount"))

		// Those tests passed, so the moment moves on.
		p.compile("07")
		p.run("07", "-s", "stamped_utc")
		if since := gjson.Get(p.read("target/dbtpart_runs.json"), `*.model\.scopes\.stamped_utc.spans.0.Start`).Str; since != "2024-01-01T07:00:00Z" {
			p.Errorf("the scope still starts at %s", since)
		}
		scopes = p.dbtpart("scopes")
		only := []string{"test", "-s", "stamped_utc"}
		p.expect("storing failures", p.dbt(scopes, append(only, "--store-failures")...), each("pass 0", "stamped_utc_amount"))
		p.expect("another target", p.dbt(scopes, append(only, "--target", "other")...), each("fail 2", "stamped_utc_amount"))
		p.expect("a variable that was cut short", p.dbt(scopes[:len(scopes)/2], only...), each("fail 2", "stamped_utc_amount"))

		p.hour = "08"
		p.expect("dbt build of another hour", p.dbt(scopes, append([]string{"build"}, models...)...), each("fail 2", byWindow, "stamped_utc_amount"))
	})
}

func TestDbtKeepsItsOwnWhereSubquery(t *testing.T) {
	t.Parallel()
	eachScopedProject(t, func(p *scopedProject) {
		p.write("macros/where.sql", `{% macro get_where_subquery(relation) %}
			{% set where = (config.get('where') or '').replace('__recent__', "now() - interval '1 hour'").replace('__fax__', "'fax'") %}
			{% do return('(select * from ' ~ relation ~ ' where ' ~ where ~ ') own' if where else relation) %}
		{% endmacro %}`)
		p.edit("models/schema.yml", "now() - interval '1 hour'", "__recent__", "channel = 'fax'", "channel = __fax__")
		p.start()
		p.compile("10", "-s", "stamped")
		p.run("10", "-s", "stamped")

		// The warehouse's clock is a minute behind, which shows in its stamps and in its answer to the macro.
		p.db.MustExec("update " + p.table("stamped") + " set _last_dbt_run_at = _last_dbt_run_at - case when _partition_hourly > '2024-01-01 00:00' " +
			"then interval '1 minute' else interval '1 day' end")
		scopes := p.dbtpart("scopes")
		clock := gjson.Get(scopes, "clock").Str
		behind := strings.Replace(scopes, clock, clock+" - 60", 1)
		p.expect("a slow clock", p.dbt(behind, "test", "-s", "stamped"), each("fail 1", "stamped_amount last_hour either_channel stamped_key"))
	})
}
