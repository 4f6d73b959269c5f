package bigquery

import "github.com/dbtpart/dbtpart/internal/warehouse"

var values = &warehouse.Values{
	Digest: warehouse.DigestWith("cast(farm_fingerprint(to_json_string(struct(%s))) as bignumeric)"),
	Double: "float64",
	ColumnsOfQuery: func(_ *warehouse.Spec, query string) []string {
		// A name that is not plain comes in quotes.
		return []string{`select trim(column_name, '"') as column_name from ` + warehouse.NullRowOf(query) + " cross join unnest(json_keys(to_json(null_row), 1)) as column_name"}
	},
	TypeOf: "typeof(%s)",
}
