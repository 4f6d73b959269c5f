package snowflake

import "github.com/dbtpart/dbtpart/internal/warehouse"

var values = &warehouse.Values{
	Digest: warehouse.DigestWith("hash(%s)"),
	Double: "double",
	// A cast to text follows the session's format, which ends at milliseconds and shows the offset.
	Canonical: map[string]string{"timestamp_ntz": "to_char(%s, 'YYYY-MM-DD HH24:MI:SS.FF9')", "timestamp_ltz": inUTC, "timestamp_tz": inUTC},
	ColumnsOfQuery: func(_ *warehouse.Spec, query string) []string {
		return []string{warehouse.NoRowsOf(query), "describe result last_query_id()"}
	},
}

const inUTC = "to_char(convert_timezone('UTC', %s), 'YYYY-MM-DD HH24:MI:SS.FF9')"
