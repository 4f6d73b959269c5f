package redshift

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

var values = &warehouse.Values{
	Digest: digest,
	Double: "double precision", Singles: []string{"real"},
	// These cannot be cast to text.
	Canonical: map[string]string{
		"boolean": "case %s when true then 'true' when false then 'false' end",
		"super":   "json_serialize(%s)", "geometry": "st_asewkt(%s)", "geography": "st_asewkt(%s)",
	},
	ColumnsOfQuery: func(spec *warehouse.Spec, query string) []string {
		const name = "dbtpart_columns"
		return []string{"create temporary table " + name + " as " + warehouse.NoRowsOf(query), spec.Types.ColumnsOf(spec, name)}
	},
}

// digest hashes each value first, since a row's text may be longer than a varchar.
func digest(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = "coalesce(md5(cast(" + value + " as varchar(65535))), '-')"
	}
	return "cast(strtol(left(md5(" + strings.Join(parts, " || ") + "), 15), 16) as decimal(38, 0))"
}
