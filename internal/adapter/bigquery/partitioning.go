package bigquery

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// partitionTime is the pseudo-column through which an ingestion-time table is written.
const partitionTime = "_PARTITIONTIME"

// partitioning is BigQuery's partition_by. Its field is "" if the table has none.
type partitioning struct {
	field, dataType, granularity  string
	start, end, interval          string // of an int64 range
	ingestionTime, copyPartitions bool
}

// parsePartitioning reads partition_by, and checks it against the strategy as dbt does on every run.
func parsePartitioning(b *render.Builder) partitioning {
	raw := b.Mapping("partition_by")
	text := func(m map[string]any, key string) string {
		return strings.ToLower(b.Scalar("partition_by."+key, m[key]))
	}
	bounds, _ := raw["range"].(map[string]any)
	p := partitioning{
		field:          text(raw, "field"),
		dataType:       cmp.Or(text(raw, "data_type"), "date"),
		granularity:    cmp.Or(text(raw, "granularity"), "day"),
		start:          text(bounds, "start"),
		end:            text(bounds, "end"),
		interval:       text(bounds, "interval"),
		ingestionTime:  warehouse.IsSet(raw["time_ingestion_partitioning"]),
		copyPartitions: warehouse.IsSet(raw["copy_partitions"]),
	}
	switch {
	case raw == nil && b.Strategy != warehouse.Microbatch:
	case p.field == "":
		b.Refuse("partition_by needs a field; write it as {field: COLUMN, data_type: date, granularity: day}")
	case b.Strategy == warehouse.Microbatch && b.Scalar("partition_by.granularity", raw["granularity"]) != b.Text("batch_size"):
		b.Refuse("on bigquery the microbatch strategy needs partition_by.granularity to equal batch_size; set it to %s", b.Text("batch_size"))
	case p.copyPartitions && b.Strategy == warehouse.Merge:
		b.Refuse("copy_partitions does not work with the merge strategy; remove it, or use insert_overwrite")
	case !slices.Contains([]string{"date", "timestamp", "datetime", "int64"}, p.dataType):
		b.LeaveToDbt("partition_by.data_type is %s, not date, timestamp, datetime or int64", p.dataType)
	}
	return p
}

// truncated reports whether a partition holds more than one value of a time column.
func (p partitioning) truncated() bool {
	return p.dataType != "int64" && (p.dataType != "date" || p.granularity != "day")
}

// clause returns the PARTITION BY of a CREATE.
func (p partitioning) clause() string {
	switch {
	case p.field == "":
		return ""
	case p.dataType == "int64":
		return "\npartition by range_bucket(" + p.field + ", generate_array(" + render.Commas([]string{p.start, p.end, p.interval}) + "))"
	case p.truncated():
		return "\npartition by " + p.of(p.field)
	}
	return "\npartition by " + p.field
}

// of returns the first value of the partition that holds the column's value.
func (p partitioning) of(column string) string {
	switch {
	case p.truncated():
		return p.dataType + "_trunc(" + column + ", " + p.granularity + ")"
	case p.dataType == "int64" && p.interval != "":
		return "(" + column + " - mod(" + column + " - " + p.start + ", " + p.interval + "))"
	case p.dataType == "date" && !p.ingestionTime:
		return "date(" + column + ")"
	}
	return column
}

// valueType is the type of a partition's value.
func (p partitioning) valueType() string {
	if p.ingestionTime && p.dataType != "date" {
		return "timestamp"
	}
	return p.dataType
}

// targetColumn is the column of a MERGE's target on which BigQuery prunes partitions.
func (p partitioning) targetColumn() string {
	switch {
	case !p.ingestionTime:
		return render.Dest + "." + p.field
	case p.dataType == "date":
		return render.Dest + "._PARTITIONDATE"
	}
	return render.Dest + "." + partitionTime
}

func (p partitioning) ofTarget() string { return p.of(p.targetColumn()) }

// ofSource returns the partition of one of the SELECT's rows.
func (p partitioning) ofSource() string {
	switch {
	case !p.ingestionTime:
		return p.of(p.field)
	case p.dataType == "date":
		return p.of("date(timestamp(" + p.field + "))")
	}
	return p.of("timestamp(" + p.field + ")")
}

// rows returns the relation with the columns that the table stores. In an ingestion-time table the
// field becomes the pseudo-column.
func (p partitioning) rows(relation string) string {
	if !p.ingestionTime {
		return relation
	}
	return render.Subquery("select timestamp(" + p.field + ") as " + partitionTime + ", * except (" + p.field + ") from " + relation)
}

// withPseudoColumn adds the pseudo-column of an ingestion-time table, once: a catalog may list it.
func (p partitioning) withPseudoColumn(columns []string) []string {
	if !p.ingestionTime {
		return columns
	}
	return append(slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
		name := strings.ToUpper(render.Unquoted(column))
		return name == partitionTime || name == "_PARTITIONDATE"
	}), partitionTime)
}
