package duckdb

import "github.com/dbtpart/dbtpart/internal/warehouse"

var values = &warehouse.Values{
	// The outer hash mixes the last value with the others, which a sum would otherwise pull apart again.
	Digest: warehouse.DigestWith("cast(hash(hash(%s)) as hugeint)"),
	Double: "double", Singles: []string{"float", "real"},
	ColumnsOfQuery: func(_ *warehouse.Spec, query string) []string {
		return []string{"describe " + warehouse.NoRowsOf(query)}
	},
}
