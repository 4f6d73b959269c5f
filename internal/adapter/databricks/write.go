package databricks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Writer makes the statements of dbt-databricks.
var Writer = &render.Writer{
	Spec:             Spec,
	ReplaceRows:      replace,
	CreateTable:      createTable,
	ReplaceTable:     replaceTable,
	Raise:            "select raise_error(%s)",
	OutsideHooksFlag: "use_materialization_v2",
	DbtOnly:          dbtOnly,
}

// Every strategy is one statement over a temporary view. dbt-databricks does not run sql_header.
func replace(b *render.Builder) {
	if format := fileFormat(b); format != "delta" {
		b.LeaveToDbt("file_format is %s, and only a delta table is replaced atomically", format)
	}
	b.Staging = b.StagingName()
	b.Add(render.Stage, "create or replace temporary view "+b.Staging+" as\n"+trimmedSelect(b))
	b.Add(render.Insert, writeStatement(b))
	b.Add(render.Cleanup, "drop view if exists "+b.Staging)
}

func writeStatement(b *render.Builder) string {
	if b.Strategy == warehouse.Merge {
		return mergeStatement(b)
	}
	staged, byName := stagedRows(b)
	switch b.Strategy {
	case warehouse.Microbatch:
		return replaceWhere(b, append(b.Predicates(), b.BatchConditions("")...), staged, byName)
	case warehouse.ReplaceWhere:
		return replaceWhere(b, b.LenientPredicates(), staged, byName)
	case warehouse.DeleteInsert:
		if !b.IsSet("unique_key") {
			b.Refuse("on databricks the delete+insert strategy needs a unique_key; add one to the model's config")
		}
		// Here dbt filters the new rows, not the old, and does not read `predicates`.
		if predicates := b.List("incremental_predicates"); len(predicates) > 0 {
			staged += "\nwhere " + render.AllOf(predicates)
		}
		return replaceOn(b, b.Keys(), staged, byName)
	case warehouse.InsertOverwrite:
		if b.Flags["use_replace_on_for_insert_overwrite"] == false {
			b.LeaveToDbt("with use_replace_on_for_insert_overwrite off, what insert_overwrite replaces depends on the compute")
		}
		if columns := append(b.List("partition_by"), b.List("liquid_clustered_by")...); len(columns) > 0 {
			return replaceOn(b, columns, staged, byName)
		}
		return "insert overwrite table " + b.Table + " by name\nselect * from " + b.Staging
	}
	return "insert into " + b.Table + " by name\n" + staged
}

// stagedRows returns the query for the rows to insert, and the clause that matches them to the
// table. BY NAME with REPLACE does not parse before runtime 18.0, so it is left out where position is safe.
func stagedRows(b *render.Builder) (query, byName string) {
	if len(b.Columns) == 0 {
		return "select * from " + b.Staging, " by name"
	}
	// Like dbt, leave out a column that only the SELECT has, and let the table fill one that only it has.
	columns := b.Columns
	if selected, _ := b.Spec.OutputColumns(b.Select, nil); selected != nil && b.Strategy != warehouse.DeleteInsert {
		columns = slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
			return !slices.ContainsFunc(selected, func(name string) bool { return strings.EqualFold(render.Unquoted(name), render.Unquoted(column)) })
		})
	}
	if len(columns) == 0 {
		columns = b.Columns // Databricks will name one that the SELECT lacks
	}
	if !b.InTableOrder || len(columns) < len(b.Columns) {
		byName = " by name"
	}
	return "select " + render.Commas(columns) + " from " + b.Staging, byName
}

func replaceWhere(b *render.Builder, conditions []string, staged, byName string) string {
	insert := "insert into " + b.Table + byName
	if len(conditions) > 0 {
		insert += "\nreplace where " + render.AllOf(conditions)
		b.Replaces("", conditions...)
	}
	return insert + "\n" + staged
}

func replaceOn(b *render.Builder, keys []string, staged, byName string) string {
	b.Match.Keys, b.Match.Narrowed = quotedNames(b, keys), false
	match := render.MatchKeys(b.Match.Keys, render.Source, "<=>", render.Dest)
	b.ReplacesJoined(render.Dest, render.Source, match)
	return "insert into " + b.Table + " as " + render.Dest + byName + "\nreplace on (" + render.AllOf(match) + ")\n" + render.Subquery(staged) + " as " + render.Source
}

func mergeStatement(b *render.Builder) string {
	target, from := cmp.Or(b.Text("target_alias"), render.Dest), cmp.Or(b.Text("source_alias"), render.Source)
	isTrue := func(key string) bool { return strings.EqualFold(b.Text(key), "true") }
	match := render.MatchKeys(quotedNames(b, b.Keys()), from, "<=>", target)
	if len(match) == 0 {
		match = []string{"false"}
	} else {
		b.Match.Keys = quotedNames(b, b.Keys())
		b.ReplacesJoined(target, from, append(b.Predicates(), match...))
	}
	b.Match.KeepsRows = isTrue("skip_matched_step") || isTrue("skip_not_matched_step") ||
		len(render.Configured(b.Config, "matched_condition", "not_matched_condition", "not_matched_by_source_action")) > 0

	merge := "merge into "
	if isTrue("merge_with_schema_evolution") {
		merge = "merge with schema evolution into "
	}
	merge += b.Table + " as " + target + "\nusing " + b.Staging + " as " + from + "\non " + render.AllOf(append(b.Predicates(), match...))
	if !isTrue("skip_matched_step") {
		set := " *"
		if b.IsSet("merge_update_columns") || b.IsSet("merge_exclude_columns") {
			set = "\n  " + strings.Join(render.Assign(quotedNames(b, b.UpdatedColumns()), from), ",\n  ")
		}
		merge += "\nwhen matched" + b.AndCondition("matched_condition") + " then update set" + set
	}
	if !isTrue("skip_not_matched_step") {
		merge += "\nwhen not matched" + b.AndCondition("not_matched_condition") + " then insert *"
	}
	action := strings.TrimSpace(b.Text("not_matched_by_source_action"))
	if lower := strings.ToLower(action); lower == "delete" || strings.HasPrefix(lower, "update") {
		merge += "\nwhen not matched by source" + b.AndCondition("not_matched_by_source_condition") + " then " + action
	}
	return merge
}

// quotedNames quotes each name, unless the user has.
func quotedNames(b *render.Builder, names []string) []string {
	return render.Each(names, func(name string) string {
		if strings.Contains(name, "`") {
			return name
		}
		return b.Spec.QuoteName(name)
	})
}

// dbt-databricks allows a model to end in a semicolon.
func trimmedSelect(b *render.Builder) string {
	if query, found := strings.CutSuffix(strings.TrimRight(b.Select, " \t\r\n"), ";"); found {
		return query
	}
	return b.Select
}

// fileFormat returns the file format, and checks it against the strategy as dbt does on every run.
func fileFormat(b *render.Builder) string {
	b.LeaveIfSet("catalog_name")
	format := cmp.Or(strings.ToLower(b.Text("file_format")), "delta")
	anyFormat := b.Strategy == warehouse.Append || b.Strategy == warehouse.InsertOverwrite || b.Strategy == warehouse.Merge && format == "hudi"
	if format != "delta" && !anyFormat {
		b.Refuse("the %s strategy does not work with file_format %s; use delta", b.Strategy, format)
	}
	return format
}

func createTable(b *render.Builder) {
	format := fileFormat(b)
	b.LeaveIfSet("row_filter")
	if format == "hudi" || strings.EqualFold(b.Text("table_format"), "iceberg") {
		b.LeaveToDbt("it is a Hudi or Iceberg table, so dbt must create it")
	}
	if warehouse.IsSet(b.Flags["use_materialization_v2"]) {
		b.LeaveToDbt("with use_materialization_v2, dbt creates the table from its columns' configs, such as masks")
	}

	create := "create table " + b.Table + "\nusing " + format
	addList := func(clause string, items []string) {
		if len(items) > 0 {
			create += "\n" + clause + " (" + render.Commas(items) + ")"
		}
	}
	property := func(name, value string) string {
		return b.Spec.QuoteString(name) + " = " + b.Spec.QuoteString(value)
	}
	addList("options", b.Pairs("options", b.Mapping("options"), property))
	addList("partitioned by", b.List("partition_by"))
	addList("cluster by", b.List("liquid_clustered_by"))
	if !b.IsSet("liquid_clustered_by") && b.IsSet("auto_liquid_cluster") {
		create += "\ncluster by auto"
	}
	if b.IsSet("clustered_by") && b.IsSet("buckets") {
		addList("clustered by", b.List("clustered_by"))
		create += " into " + b.Text("buckets") + " buckets"
	}
	if root := b.Text("location_root"); root != "" {
		path := []string{strings.TrimSuffix(root, "/"), b.Target.Name()}
		if b.IsSet("include_full_name_in_path") {
			path = slices.Insert(path, 1, b.Target.Path[warehouse.Database], b.Target.Path[warehouse.Schema])
		}
		create += "\nlocation " + b.Spec.QuoteString(strings.Join(path, "/"))
	}
	addList("tblproperties", b.Pairs("tblproperties", b.Mapping("tblproperties"), property))
	b.Add(render.CreateTable, create+"\nas\n"+trimmedSelect(b))
}

// Replacing a Delta table keeps its grants and its history.
func replaceTable(swap render.Swap) []string {
	aside := Spec.SQL(swap.Aside)
	return []string{"create or replace table " + Spec.SQL(swap.Target) + " deep clone " + aside, "drop table " + aside}
}

func dbtOnly(config map[string]any) []string {
	features := render.Configured(config, "databricks_compute", "databricks_tags", "persist_constraints", "query_tags", "row_filter")
	if !warehouse.IsSet(config["skip_optimize"]) && len(render.Configured(config, "zorder", "liquid_clustered_by", "auto_liquid_cluster")) > 0 {
		features = append(features, "optimize")
	}
	return features
}
