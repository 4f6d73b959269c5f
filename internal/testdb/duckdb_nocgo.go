//go:build !cgo

package testdb

import "testing"

// DuckDB calls Missing, since its driver needs cgo.
func DuckDB(t testing.TB) DB {
	t.Helper()
	Missing(t, "needs DuckDB: build with cgo and a C compiler")
	return nil
}
