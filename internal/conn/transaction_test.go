package conn_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/conn"
)

func TestKeepsSession(t *testing.T) {
	for script, want := range map[string]bool{
		"insert into audit values ('set'); -- set\nanalyze t": true,
		"grant select on t to reader":                         true,
		"insert into audit values (1); set work_mem = '1GB'":  false,
		"create temp table t (n int)":                         false,
		"create table pg_temp.t (n int)":                      false,
		"insert into t select set_config('a.b', 'c', false)":  false,
		"select prepare_things()":                             false,
		"begin":                                               false,
		"insert into t values ('":                             false,
	} {
		if got := conn.KeepsSession(adapter.Spec("postgres").Dialect, script); got != want {
			t.Errorf("%s: got %v", script, got)
		}
	}
}
