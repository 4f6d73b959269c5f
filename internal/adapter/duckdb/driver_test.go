package duckdb_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/duckdb"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func TestDirect(t *testing.T) {
	for want, output := range map[string]adaptertest.Settings{
		"no driver of its own for snowflake": {"type": "snowflake"},
		"sets plugins":                       {"type": "duckdb", "plugins": []any{adaptertest.Settings{"module": "excel"}}},
		"sets module_paths":                  {"type": "duckdb", "module_paths": []any{"lib"}},
		"sets remote":                        {"type": "duckdb", "remote": adaptertest.Settings{"host": "h"}},
		"MotherDuck":                         {"type": "duckdb", "attach": []any{adaptertest.Settings{"path": "md:shop"}}},
		"not a local file":                   {"type": "duckdb", "path": "s3://bucket/shop.duckdb"},
	} {
		o := adaptertest.NewTarget(t, output)
		if whyNot := o.WhyNotDirect(); !strings.Contains(whyNot, want) {
			t.Errorf("got %q, want %q", whyNot, want)
		}
	}
	if whyNot := adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb", "plugins": []any{}}).WhyNotDirect(); (whyNot == "") != duckdb.IsBuiltIn {
		t.Errorf("plain DuckDB: %q", whyNot)
	}
}

func TestDuckDBFile(t *testing.T) {
	for path, want := range map[any]string{"data/a.duckdb": "data/a.duckdb", nil: "", ":memory:": "", "md:shop": ""} {
		o := adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb", "path": path})
		if want != "" {
			want = filepath.Join(o.Project.Dir, want)
		}
		if got := o.File(); got != want {
			t.Errorf("%v: got %q, want %q", path, got, want)
		}
	}
}

func TestDuckDBProfile(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	for _, name := range []string{"shop", "C# 100% shop"} {
		o := adaptertest.NewTarget(t, adaptertest.Settings{
			"type": "duckdb", "path": name + ".duckdb", "extensions": []any{"json"},
			"config_options": adaptertest.Settings{"threads": 3}, "settings": adaptertest.Settings{"TimeZone": "Asia/Tokyo", "default_order": "desc"},
			"secrets": []any{adaptertest.Settings{"type": "http", "name": "api", "bearer_token": "it's secret", "scope": []any{"a", "b"}, "extra_http_headers": adaptertest.Settings{"k": "v"}}},
			"attach":  []any{adaptertest.Settings{"path": "raw.duckdb"}, adaptertest.Settings{"path": "b.duckdb", "alias": "other", "options": adaptertest.Settings{"block_size": 16384}}},
		})
		adaptertest.WriteFile(t, filepath.Join(o.Project.Dir, "data.csv"), "n\n5\n")
		c := adaptertest.Connect(t, o)
		s := adaptertest.Session(t, c)
		adaptertest.WantRows(t, s, name+"|3|Asia/Tokyo|false|5|api", `select current_database(), current_setting('threads'), current_setting('TimeZone'),
			current_setting('autoinstall_known_extensions'), n, name from 'data.csv', duckdb_secrets(redact = true) where not persistent`)
		adaptertest.Check(t, s.Exec(t.Context(), "create table t as select 1", "create table raw.t as select 2", "create table other.t as select 3"))
		s.Close()
		adaptertest.Check(t, c.Release())

		o.ReadOnly = true
		c = adaptertest.Connect(t, o)
		adaptertest.WantRows(t, adaptertest.Session(t, c), "1|2|3", "select * from t a, raw.t b, other.t c")
		adaptertest.WantError(t, adaptertest.Session(t, c).Exec(t.Context(), "drop table t"), "read-only")
		adaptertest.WantError(t, adaptertest.Session(t, c).Exec(t.Context(), "drop table raw.t"), "read-only")
	}
}

func TestDbtOpensTheFilesThatAreCreated(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	o := adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb", "path": "shop.duckdb", "attach": []any{adaptertest.Settings{"path": "raw.duckdb"}}})
	c := adaptertest.Connect(t, o)
	s := adaptertest.Session(t, c)
	adaptertest.Check(t, s.Exec(t.Context(), "create table t as select 1", "create table raw.t as select 2"))
	adaptertest.WantRows(t, s, "2", "select count(*) from duckdb_databases() where tags['storage_version'] = 'v1.0.0+'")
	s.Close()
	adaptertest.Check(t, c.Release())

	c = adaptertest.Connect(t, adaptertest.ViaDbt(t, o))
	adaptertest.WantRows(t, adaptertest.Session(t, c), "1|2", "select * from t a, raw.t b")
}

func TestSQLKeepsItsMeaning(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	s := adaptertest.Session(t, adaptertest.Connect(t, adaptertest.NewTarget(t, adaptertest.DuckDBOutput())))
	adaptertest.Check(t, s.Exec(t.Context(), "create table t as select null as n"))
	for query, want := range map[string]string{
		"select 1 // 0 is null and 1 % 0 is null":   "true",
		"select list_transform([1], x -> x + 1)[1]": "2",
		"select typeof(n) from t":                   "INTEGER",
		"select 'abc' ~ 'b'":                        "false",
		"select count(*) from query_table(t)":       "1",
		// These need the ICU and JSON extensions, which must be built in.
		"select hour(timezone('Asia/Tokyo', timestamptz '2022-12-16 10:00:00+00'))": "19",
		`select '{"a": 1}'::json ->> 'a'`:                                           "1",
	} {
		adaptertest.WantRows(t, s, want, query)
	}
}

func TestProfileChoosesTheMeaningOfSQL(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	for _, key := range []string{"settings", "config_options"} {
		o := adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb", "path": "shop.duckdb", key: adaptertest.Settings{"regex_match_operator_semantics": "partial"}})
		adaptertest.WantRows(t, adaptertest.Session(t, adaptertest.Connect(t, o)), "true", "select 'abc' ~ 'b'")
	}
}

func TestDuckDBBadProfile(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	for want, output := range map[string]adaptertest.Settings{
		"attach of the target dev must be": {"type": "duckdb", "attach": []any{"a.duckdb"}},
		"UNSET_HERE is not set":            {"type": "duckdb", "path": "{{ env_var('UNSET_HERE') }}"},
		"no_such_setting":                  {"type": "duckdb", "settings": adaptertest.Settings{"no_such_setting": 1}},
		"no_such_folder":                   {"type": "duckdb", "path": "no_such_folder/a.duckdb"},
	} {
		c, err := adaptertest.NewConnection(adaptertest.NewTarget(t, output))
		if err == nil {
			_, err = c.Open(t.Context())
			adaptertest.Check(t, c.Release())
		}
		adaptertest.WantError(t, err, want)
	}
}

func TestDuckDBInMemoryOutlivesRelease(t *testing.T) {
	adaptertest.NeedDuckDB(t)
	c := adaptertest.Connect(t, adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb"}))
	s := adaptertest.Session(t, c)
	adaptertest.Check(t, s.Exec(t.Context(), "create table t as select 1"))
	s.Close()
	adaptertest.Check(t, c.Release())
	adaptertest.WantRows(t, adaptertest.Session(t, c), "1", "select * from memory.t")
}

func TestReadOnlyCreatesNoFile(t *testing.T) {
	for _, route := range adaptertest.Routes() {
		if !strings.HasPrefix(route.Name, "duckdb") {
			continue
		}
		t.Run(route.Name, func(t *testing.T) {
			o := route.Target(t)
			o.ReadOnly = true
			s := adaptertest.Session(t, adaptertest.Connect(t, o))
			adaptertest.WantRows(t, s, "warehouse", "select current_database()")
			if table := adaptertest.Must(s.Describe(t.Context(), warehouse.Relation{Path: [3]string{"warehouse", "main", "t"}})); table != nil {
				t.Errorf("got %v", table)
			}
			if _, err := os.Stat(o.File()); err == nil {
				t.Error("the file was created")
			}
		})
	}
}
