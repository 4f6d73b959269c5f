// Package testdbt holds stand-ins for dbt's PostgreSQL and DuckDB adapters, in Python. See docs/releasing.md.
package testdbt

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/dbtpart/dbtpart/internal/testdb"
)

// TestAdapters passes with the real adapters too, which is what holds the stand-ins to their behaviour.
func TestAdapters(t *testing.T) {
	if _, err := exec.LookPath("dbt"); err != nil {
		testdb.MissingDbt(t, "needs dbt, with the adapters for PostgreSQL and DuckDB")
	}
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		p := buildTwice(t, testdb.Postgres(t))
		p.wantEvents("batches", "1|2 2|2 3|1")
		p.want("select obj_description(oid), col_description(oid, 1) from pg_class where relname = 'documented'", "It's a table|A key")
		p.want("select grantee from information_schema.table_privileges where table_name = 'documented' and grantee <> grantor", "pg_signal_backend")
		p.refresh()
		p.want("select viewname from pg_views where schemaname = 'raw'", "")
	})
	t.Run("duckdb", func(t *testing.T) {
		t.Parallel()
		p := buildTwice(t, testdb.DuckDB(t))
		p.wantEvents("batches", "1|2 2|2")
		p.want("select comment from duckdb_tables() where table_name = 'documented'", "It's a table")
		p.want("select comment from duckdb_columns() where table_name = 'documented' and column_name = 'id'", "A key")
		p.refresh()
		p.want("select count(*) from raw.outsider", "2")
	})
}

type project struct {
	t   *testing.T
	db  testdb.DB
	dir string
}

// buildTwice changes two rows and deletes a third between two builds, and checks what both warehouses do alike.
func buildTwice(t *testing.T, db testdb.DB) project {
	p := project{t: t, db: db, dir: t.TempDir()}
	archive, err := txtar.ParseFile(filepath.Join("testdata", "project.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	if err := txtar.Write(archive, p.dir); err != nil {
		t.Fatal(err)
	}
	db.MustExec(`create schema raw;
		create table raw.log (entry text);
		create table raw.events as
		select id, kind, 1 as worth, timestamp '2024-01-01 10:00' as ts from (values (1, 'a'), (2, null), (3, 'a')) v(id, kind)`)
	p.build("ERROR=0", "--vars", "reader: pg_monitor")
	db.MustExec("update raw.events set worth = 2; delete from raw.events where id = 3")
	p.build("ERROR=1", "--vars", "reader: pg_signal_backend")

	p.wantEvents("appended", "1|1 1|2 2|1 2|2 3|1")
	p.wantEvents("keyless", "1|1 1|2 2|1 2|2 3|1")
	p.wantEvents("keyed", "1|2 2|2 3|1")
	p.wantEvents("merged", "1|2 2|2 3|1")
	// A key with a null matches nothing.
	p.wantEvents("two_keys", "1|2 2|1 2|2 3|1")
	// The second build's post-hook failed, which undid the write and the pre-hook.
	p.wantEvents("hooked", "1|1 2|1 3|1")
	p.want("select entry from raw.log", "before")
	p.want("select prefix, answer from mart.asked", db.Adapter()+"|7")
	p.want("select code, name from mart.codes", "1|one")
	return p
}

// refresh rebuilds a table that has one view inside the project and one outside.
func (p project) refresh() {
	p.t.Helper()
	p.db.MustExec("create view raw.outsider as select * from mart.keyed")
	p.build("ERROR=0", "--vars", "reader: pg_monitor", "--select", "keyed+", "--full-refresh")
	p.wantEvents("seen", "1|2 2|2")
}

func (p project) build(summary string, args ...string) {
	p.t.Helper()
	p.db.Release()
	args = append([]string{"build", "--target", p.db.Adapter(), "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-02"}, args...)
	dbt := exec.CommandContext(p.t.Context(), "dbt", args...)
	dbt.Dir = p.dir
	dbt.Env = append(dbt.Environ(), "DO_NOT_TRACK=1", "TEST_DATABASE="+p.db.Name(), "TEST_PATH="+p.db.Path())
	output, err := dbt.CombinedOutput()
	if !strings.Contains(string(output), summary+" SKIP=0") {
		p.t.Fatalf("want %s, got %v\n%s", summary, err, output)
	}
}

func (p project) want(query, want string) {
	p.t.Helper()
	got := strings.Join(p.db.Rows(query), " ")
	if got != want {
		p.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func (p project) wantEvents(model, want string) {
	p.t.Helper()
	p.want("select id, worth from mart."+model+" order by id, worth", want)
}
