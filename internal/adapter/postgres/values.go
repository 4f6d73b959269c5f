package postgres

import "github.com/dbtpart/dbtpart/internal/warehouse"

var values = &warehouse.Values{
	Digest: warehouse.DigestWith("hashtextextended(cast(row(%s) as text), 0)"),
	Double: "double precision", Singles: []string{"real"},
	Canonical: map[string]string{"numeric": "trim_scale(%s)"},
	Families:  []string{"ARRAY", "USER-DEFINED"},
	// A temporary view would need a right, and a server that is not read-only.
	ColumnsOfQuery: func(_ *warehouse.Spec, query string) []string {
		return []string{"select json_object_keys(row_to_json(null_row)) as column_name from " + warehouse.NullRowOf(query)}
	},
	TypeOf: "cast(pg_typeof(%s) as text)",
}
