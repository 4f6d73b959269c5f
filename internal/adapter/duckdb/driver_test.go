package duckdb

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func TestDirect(t *testing.T) {
	for want, output := range map[string]settings{
		"no driver of its own for snowflake": {"type": "snowflake"},
		"sets plugins":                       {"type": "duckdb", "plugins": []any{settings{"module": "excel"}}},
		"sets module_paths":                  {"type": "duckdb", "module_paths": []any{"lib"}},
		"sets remote":                        {"type": "duckdb", "remote": settings{"host": "h"}},
		"MotherDuck":                         {"type": "duckdb", "attach": []any{settings{"path": "md:shop"}}},
		"not a local file":                   {"type": "duckdb", "path": "s3://bucket/shop.duckdb"},
	} {
		o := target(t, output)
		if ok, whyNot := Direct(o.Output); ok || !strings.Contains(whyNot, want) {
			t.Errorf("got %v, %q; want %q", ok, whyNot, want)
		}
		_, err := New(o)
		wantError(t, err, want, "--via dbt")
	}
	if ok, whyNot := Direct(target(t, settings{"type": "duckdb", "plugins": []any{}}).Output); ok != hasDuckDB {
		t.Errorf("plain DuckDB: %v, %q", ok, whyNot)
	}
}

func TestDuckDBFile(t *testing.T) {
	for path, want := range map[any]string{"data/a.duckdb": "data/a.duckdb", nil: "", ":memory:": "", "md:shop": ""} {
		o := target(t, settings{"type": "duckdb", "path": path})
		if want != "" {
			want = filepath.Join(o.Project.Dir, want)
		}
		if got := DuckDBFile(o.Project, o.Output); got != want {
			t.Errorf("%v: got %q, want %q", path, got, want)
		}
	}
}

func TestDuckDBProfile(t *testing.T) {
	needDuckDB(t)
	for _, name := range []string{"shop", "C# 100% shop"} {
		o := target(t, settings{
			"type": "duckdb", "path": name + ".duckdb", "extensions": []any{"json"},
			"config_options": settings{"threads": 3}, "settings": settings{"TimeZone": "Asia/Tokyo", "default_order": "desc"},
			"secrets": []any{settings{"type": "http", "name": "api", "bearer_token": "it's secret", "scope": []any{"a", "b"}, "extra_http_headers": settings{"k": "v"}}},
			"attach":  []any{settings{"path": "raw.duckdb"}, settings{"path": "b.duckdb", "alias": "other", "options": settings{"block_size": 16384}}},
		})
		write(t, filepath.Join(o.Project.Dir, "data.csv"), "n\n5\n")
		c := connect(t, o)
		s := session(t, c)
		wantRows(t, s, name+"|3|Asia/Tokyo|false|5|api", `select current_database(), current_setting('threads'), current_setting('TimeZone'),
			current_setting('autoinstall_known_extensions'), n, name from 'data.csv', duckdb_secrets(redact = true) where not persistent`)
		check(t, s.Exec(t.Context(), "create table t as select 1", "create table raw.t as select 2", "create table other.t as select 3"))
		s.Close()
		check(t, c.Release())

		o.ReadOnly = true
		c = connect(t, o)
		wantRows(t, session(t, c), "1|2|3", "select * from t a, raw.t b, other.t c")
		wantError(t, session(t, c).Exec(t.Context(), "drop table t"), "read-only")
		wantError(t, session(t, c).Exec(t.Context(), "drop table raw.t"), "read-only")
	}
}

func TestDuckDBBadProfile(t *testing.T) {
	needDuckDB(t)
	for want, output := range map[string]settings{
		"attach of the target dev must be": {"type": "duckdb", "attach": []any{"a.duckdb"}},
		"UNSET_HERE is not set":            {"type": "duckdb", "path": "{{ env_var('UNSET_HERE') }}"},
		"no_such_setting":                  {"type": "duckdb", "settings": settings{"no_such_setting": 1}},
		"no_such_folder":                   {"type": "duckdb", "path": "no_such_folder/a.duckdb"},
	} {
		c, err := New(target(t, output))
		if err == nil {
			_, err = c.Session(t.Context())
			check(t, c.Release())
		}
		wantError(t, err, want)
	}
}

func TestDuckDBInMemoryOutlivesRelease(t *testing.T) {
	needDuckDB(t)
	c := connect(t, target(t, settings{"type": "duckdb"}))
	s := session(t, c)
	check(t, s.Exec(t.Context(), "create table t as select 1"))
	s.Close()
	check(t, c.Release())
	wantRows(t, session(t, c), "1", "select * from memory.t")
}

func TestReadOnlyCreatesNoFile(t *testing.T) {
	for _, route := range routes {
		if !strings.HasPrefix(route.name, "duckdb") {
			continue
		}
		t.Run(route.name, func(t *testing.T) {
			o := route.options(t)
			o.ReadOnly = true
			s := session(t, connect(t, o))
			wantRows(t, s, "warehouse", "select current_database()")
			if table := must(s.Describe(t.Context(), warehouse.Relation{Database: "warehouse", Schema: "main", Identifier: "t"})); table != nil {
				t.Errorf("got %v", table)
			}
			if _, err := os.Stat(DuckDBFile(o.Project, o.Output)); err == nil {
				t.Error("the file was created")
			}
		})
	}
}
