package sqldiff

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbtpart/dbtpart/fixtures"
)

// DBTPART_BENCH_PROJECT names another parsed project, and DBTPART_BENCH_STATE a state for it.
func BenchmarkAgainstState(b *testing.B) {
	dir := cmp.Or(os.Getenv("DBTPART_BENCH_PROJECT"), fixtures.Get(b, "idioms").Path())
	state := cmp.Or(os.Getenv("DBTPART_BENCH_STATE"), filepath.Join(dir, "target"))
	for b.Loop() {
		againstState(dir, state, Options{})
	}
}
