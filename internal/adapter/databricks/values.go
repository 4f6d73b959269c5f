package databricks

import "github.com/dbtpart/dbtpart/internal/warehouse"

var values = &warehouse.Values{
	// xxhash64 skips a null, so it would not tell which of two columns has it.
	Digest: warehouse.DigestWith("cast(xxhash64(to_json(struct(%s))) as decimal(28, 0))"),
	Double: "double", Singles: []string{"float"},
	// JSON ends at milliseconds.
	Canonical: map[string]string{"timestamp": "cast(%s as string)", "timestamp_ntz": "cast(%s as string)"},
	ColumnsOfQuery: func(_ *warehouse.Spec, query string) []string {
		return []string{"describe query " + warehouse.NoRowsOf(query)}
	},
}
