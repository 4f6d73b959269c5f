package render

// BatchCondition returns the condition that holds for the rows of a microbatch
// write's window, as that warehouse's own statements spell it.
func BatchCondition(w Write) (string, error) {
	b, err := newBuilder(w)
	if err != nil {
		return "", err
	}
	column, bound := "?", "?"
	switch w.Adapter {
	case "snowflake":
		bound = "to_timestamp_tz(?)"
	case "redshift":
		bound = "timestamp ?"
	case "bigquery", "databricks":
		column = "cast(? as timestamp)"
	}
	return allOf(b.window(column, bound)), b.err
}

// KeepsRowsWhenEmpty reports whether a write that has no rows leaves the
// partition's earlier rows in place.
func KeepsRowsWhenEmpty(adapter string, config map[string]any) bool {
	switch Strategy(adapter, config) {
	case Microbatch:
		return adapter == "postgres" || adapter == "bigquery"
	case InsertOverwrite:
		return !ReplacesWholeTable(adapter, config) && !truthy(config["partitions"])
	case DeleteInsert, Merge:
		return true
	}
	return false
}

// ReplacesWholeTable reports whether each write drops every other partition.
func ReplacesWholeTable(adapter string, config map[string]any) bool {
	if config["materialized"] != "incremental" || config["full_refresh"] == true {
		return true
	}
	unpartitioned := !truthy(config["partition_by"]) && !truthy(config["liquid_clustered_by"])
	return Strategy(adapter, config) == InsertOverwrite && (adapter == "snowflake" || (adapter == "databricks" && unpartitioned))
}

// SQL returns the relation's name on a warehouse.
func (r Relation) SQL(adapter string) string {
	b, err := newBuilder(Write{Adapter: adapter, Target: r})
	if err != nil {
		return r.Schema + "." + r.Identifier
	}
	return b.target
}

// EnsureSchema returns a statement that creates the relation's schema if it is missing.
func EnsureSchema(adapter string, r Relation) (string, error) {
	b, err := newBuilder(Write{Adapter: adapter, Target: r})
	if err != nil || b.warehouse.ensureSchema == nil {
		return CreateSchema(adapter, r)
	}
	return b.warehouse.ensureSchema(b), nil
}
