package postgres_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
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
