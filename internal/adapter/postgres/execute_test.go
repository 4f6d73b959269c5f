package postgres_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/postgres"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

func TestCreateNeedsNoRightsOnAnExistingSchema(t *testing.T) {
	l := adaptertest.NewLive(t, "postgres")
	l.MustExec("create schema mart; grant all on schema mart to pg_monitor") // a built-in role that cannot create schemas
	w := l.Write(`{}`)
	w.Select = "select 1 as id, 'first' as note"
	l.Run("set role pg_monitor;\n" + adaptertest.FileOf(t, l.Writer.Create, w))
	l.Expect(adaptertest.SampleRows, "1|first")
}

func TestCreateUnlogged(t *testing.T) {
	l := adaptertest.NewLive(t, "postgres")
	w := l.Write(`{"unlogged": true}`)
	w.Select = "select 1 as id"
	l.Run(adaptertest.FileOf(t, l.Writer.Create, w))
	l.Expect("select relpersistence::text from pg_class where relname = 'events'", "u")
}

// A warehouse without a swap of its own has its table altered and filled. PostgreSQL stands in for it.
func TestASwapByRefillingKeepsTheViews(t *testing.T) {
	db := testdb.Postgres(t)
	db.MustExec("create table kept (id int, gone text, worth int); create view onlooker as select id from kept; insert into kept values (1, 'x', 1);" +
		"create table aside as select 2 as id, 2.5 as worth, true as added")
	writer := *postgres.Writer
	writer.ReplaceTable = nil
	table := func(columns ...warehouse.Column) *warehouse.Table {
		return &warehouse.Table{Columns: append(columns, warehouse.Column{Name: "id", Type: "integer"})}
	}
	kept := warehouse.Relation{Path: [3]string{"", "public", "kept"}}
	for _, statement := range writer.SwapSQL(render.Swap{
		Target: kept, Aside: kept.Sibling("aside"),
		Old: table(warehouse.Column{Name: "gone", Type: "text"}, warehouse.Column{Name: "worth", Type: "integer"}),
		New: table(warehouse.Column{Name: "worth", Type: "numeric"}, warehouse.Column{Name: "added", Type: "boolean"}),
	}) {
		db.MustExec(statement)
	}
	if got := db.Rows("select cast(kept as text) from kept join onlooker using (id)"); len(got) != 1 || got[0] != "(2,2.5,t)" {
		t.Errorf("got %v", got)
	}
}
