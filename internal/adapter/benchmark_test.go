package adapter_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

// BenchmarkPartition writes a small partition in two calls.
func BenchmarkPartition(b *testing.B) {
	for _, route := range adaptertest.Routes() {
		b.Run(route.Name, func(b *testing.B) {
			s := adaptertest.Session(b, adaptertest.Connect(b, route.Target(b)))
			adaptertest.Check(b, s.Exec(b.Context(), "create table t (n int)"))
			for b.Loop() {
				adaptertest.WantRows(b, s, "1", "begin", "create temp table staged as select 1 as n", "select count(*) from staged")
				adaptertest.Check(b, s.Exec(b.Context(), "delete from t", "insert into t select * from staged", "drop table staged", "commit"))
			}
		})
	}
}

// BenchmarkConnect opens the first session, and lets go of everything.
func BenchmarkConnect(b *testing.B) {
	for _, route := range adaptertest.Routes() {
		b.Run(route.Name, func(b *testing.B) {
			c := adaptertest.Connect(b, route.Target(b))
			for b.Loop() {
				adaptertest.Session(b, c).Close()
				adaptertest.Check(b, c.Release())
			}
		})
	}
}
