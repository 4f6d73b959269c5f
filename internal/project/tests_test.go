package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
)

// scopedTables is the scopes fixture on a database. Its hours 0, 10 and 15 each hold one bad row.
type scopedTables struct {
	testing.TB
	db     testdb.DB
	dir    string
	models []*project.Model
}

func loadScopedTables(t testing.TB, db testdb.DB) *scopedTables {
	s := &scopedTables{TB: t, db: db, dir: fixtures.Copy(t, fixtures.Scopes, db.Adapter(), fixtures.Parsed)}
	if db.Adapter() == "postgres" {
		fixtures.UseDatabase(t, s.dir, db.Name())
		t.Setenv("PGDATABASE", db.Name())
	}
	db.MustExec(fixtures.Get(t, fixtures.Scopes).LoadSQL(t))
	return s
}

func (s *scopedTables) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scopedTables) open(now time.Time, selectors ...string) {
	project, err := project.Open(project.Options{
		Options: manifest.Options{ProjectDir: s.dir, ProfilesDir: s.dir, Target: s.db.Adapter()}, Select: selectors, Now: now,
	})
	s.must(err)
	s.models, err = project.Selected()
	s.must(err)
}

// edit changes the manifest and a file of the project alike.
func (s *scopedTables) edit(file, old, replacement string) {
	for _, name := range []string{file, "target/manifest.json"} {
		text, err := os.ReadFile(filepath.Join(s.dir, name))
		s.must(err)
		s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(strings.ReplaceAll(string(text), old, replacement)), 0o644))
	}
}

func hoursOfTheDay(hours ...int) (windows []partition.Window) {
	for _, hour := range hours {
		windows = append(windows, partition.Calendar{Grain: partition.Hour}.At(time.Date(2024, 1, 1, hour, 0, 0, 0, time.UTC)))
	}
	return windows
}

func (s *scopedTables) run(hours ...int) project.Written {
	written := project.Written{Windows: hoursOfTheDay(hours...), Since: time.Now(), FirstRun: hours[0] == 0}
	s.open(written.Since)
	for _, model := range s.models {
		for _, window := range written.Windows {
			sql, err := model.Compile(project.Request{Window: window, FirstRun: written.FirstRun})
			s.must(err)
			s.db.MustExec(sql.Script.Text())
		}
	}
	return written
}

// age makes it seem that every stamp is older.
func (s *scopedTables) age(hours int) {
	for _, model := range s.models {
		if strings.HasPrefix(model.Name, "stamped") {
			stamp := "_last_dbt_run_at"
			if model.Name == "stamped_as_text" {
				stamp = "cast(_last_dbt_run_at as timestamptz)"
			}
			s.db.MustExec(fmt.Sprintf("update %s set _last_dbt_run_at = %s - interval '%d hours'", model.RelationName, stamp, hours))
		}
	}
}

// expect takes pairs of a test's row and the names of the tests that give it.
func (s *scopedTables) expect(when string, written project.Written, wants ...string) {
	s.Helper()
	got := map[string]string{}
	for _, model := range s.models {
		for _, test := range model.Tests() {
			sql, err := test.Compile(written)
			s.must(err)
			got[test.Name] = s.db.Rows(sql.Query)[0]
			if sql.Scoped && len(s.db.Rows(sql.Probe)) != 1 || sql.Warn != (test.Name == "known_channel") {
				s.Errorf("%s: %s gives %+v", when, test.Name, sql)
			}
		}
	}
	for pair := range slices.Chunk(wants, 2) {
		for name := range strings.FieldsSeq(pair[1]) {
			if got[name] != pair[0] {
				s.Errorf("%s: %s gives %q, want %q", when, name, got[name], pair[0])
			}
		}
	}
}

func TestScopedTestsFindWhatTheRunWrote(t *testing.T) {
	const (
		byStamp = "stamped_amount last_hour either_channel opted_in singular_opted_in has_parent stamped_key stamped_local_amount stamped_by_dbt_amount stamped_as_text_amount "
		bounded = "stamped_utc_amount bounded_amount batches_amount batches_key "
		whole   = "opted_out singular stamped_upstream_amount "
	)
	for adapter, open := range map[string]func(testing.TB) testdb.DB{"duckdb": testdb.DuckDB, "postgres": testdb.Postgres} {
		for _, zone := range []string{"UTC", "Asia/Tokyo", "America/Los_Angeles"} {
			t.Run(adapter+"/"+zone, func(t *testing.T) {
				s := loadScopedTables(t, open(t))
				s.db.MustExec("set timezone = '" + zone + "'")
				s.expect("a first run", s.run(0), "1|true|true", byStamp+bounded+whole)
				s.age(1)

				written := s.run(5)
				s.expect("a clean hour", written, "0|false|false", byStamp+bounded+"known_channel enough_rows singular_for_partition",
					"1|true|true", whole, "10|true|false", "thresholds")
				s.expect("whole", project.Written{Windows: written.Windows, FirstRun: true}, "1|true|true", byStamp+bounded, "20|true|true", "thresholds")
				s.expect("without a moment", project.Written{Windows: written.Windows}, "1|true|true", byStamp, "0|false|false", bounded)
				written.Columns = []string{"amount", "event_at", "_partition_hourly"}
				s.expect("without the column", written, "1|true|true", byStamp, "0|false|false", bounded)
				s.age(1)

				written = s.run(10)
				s.expect("a bad hour", written, "1|true|true", byStamp+bounded+"known_channel singular_for_partition", "2|true|true", whole)
				s.age(2)
				written.Since = written.Since.Add(-2 * time.Hour)
				s.expect("two hours later", written, "1|true|true", byStamp+bounded)

				s.expect("hours apart", s.run(3, 15, 20), "1|true|true", byStamp+bounded+"singular_for_partition", "3|true|true", whole)
			})
		}
	}
}

func TestAStampFromDbtFollowsAsOf(t *testing.T) {
	s := loadScopedTables(t, testdb.DuckDB(t))
	s.run(0)
	s.db.MustExec("delete from stamped_by_dbt")
	s.open(time.Date(2024, 1, 1, 11, 0, 0, 0, time.UTC), "stamped_by_dbt")
	sql, err := s.models[0].Compile(project.Request{Window: hoursOfTheDay(10)[0]})
	s.must(err)
	s.db.MustExec(sql.Script.Text())
	s.expect("as of the past", project.Written{Windows: hoursOfTheDay(10), Since: time.Now()}, "1|true|true", "stamped_by_dbt_amount")
}

func TestAPartitionOnAnotherBranchLosesTheStamp(t *testing.T) {
	s := loadScopedTables(t, testdb.DuckDB(t))
	s.edit("models/stamped.sql", "'current_timestamp'", "'loaded_at' if var('target_partition') == '2024-01-01T07:00' else 'now()'")
	s.open(time.Now(), "stamped")
	test := s.models[0].Tests()[0]
	for want, hours := range map[bool][]int{true: {5, 6, 8}, false: {6, 7, 8}} {
		if sql, err := test.Compile(project.Written{Windows: hoursOfTheDay(hours...), Since: time.Now()}); err != nil || sql.Scoped != want {
			t.Errorf("hours %v give %+v, %v", hours, sql, err)
		}
	}
}
