package render

import (
	"cmp"
	"slices"
	"strings"
)

var databricks = warehouse{
	strategies: []string{Append, DeleteInsert, InsertOverwrite, Merge, Microbatch, ReplaceWhere},
	keyed:      Merge,
	keyless:    Merge,
	raise:      "select raise_error(%s)",
	replace:    databricksReplace,
	create:     databricksCreate,
	dbtOnly:    databricksDbtOnly,
}

// Every strategy is one statement over a temporary view. dbt-databricks does not run sql_header.
func databricksReplace(b *builder) {
	if format := databricksFormat(b); format != "delta" {
		b.leaveToDbt("file_format is %s, and only a delta table is replaced atomically", format)
	}
	b.out.Staging = b.stagingName()
	b.add(Stage, "create or replace temporary view "+b.out.Staging+" as\n"+databricksSelect(b))
	b.add(Insert, databricksWrite(b))
	b.add(Cleanup, "drop view if exists "+b.out.Staging)
}

func databricksWrite(b *builder) string {
	if b.strategy == Merge {
		return databricksMerge(b)
	}
	staged, byName := databricksRows(b)
	switch b.strategy {
	case Microbatch:
		return databricksReplaceWhere(b, append(b.predicates(), b.window("cast(? as timestamp)", "?")...), staged, byName)
	case ReplaceWhere:
		return databricksReplaceWhere(b, b.lenientPredicates(), staged, byName)
	case DeleteInsert:
		if !b.enabled("unique_key") {
			b.refuse("on databricks the delete+insert strategy needs a unique_key; add one to the model's config")
		}
		// Here dbt filters the new rows, not the old, and does not read `predicates`.
		if predicates := b.list("incremental_predicates"); len(predicates) > 0 {
			staged += "\nwhere " + allOf(predicates)
		}
		return databricksReplaceOn(b, b.keys(), staged, byName)
	case InsertOverwrite:
		if b.Flags["use_replace_on_for_insert_overwrite"] == false {
			b.leaveToDbt("with use_replace_on_for_insert_overwrite off, what insert_overwrite replaces depends on the compute")
		}
		if columns := append(b.list("partition_by"), b.list("liquid_clustered_by")...); len(columns) > 0 {
			return databricksReplaceOn(b, columns, staged, byName)
		}
		return "insert overwrite table " + b.target + " by name\nselect * from " + b.out.Staging
	}
	return "insert into " + b.target + " by name\n" + staged
}

// databricksRows returns the query for the rows to insert, and the clause that matches them to the
// table. BY NAME with REPLACE does not parse before runtime 18.0, so it is left out where position is safe.
func databricksRows(b *builder) (query, byName string) {
	if len(b.Columns) == 0 {
		return "select * from " + b.out.Staging, " by name"
	}
	// Like dbt, leave out a column that only the SELECT has, and let the table fill one that only it has.
	columns := b.Columns
	if selected, _ := b.dialect.OutputColumns(b.Select, nil); selected != nil && b.strategy != DeleteInsert {
		columns = slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
			return !slices.ContainsFunc(selected, func(name string) bool { return strings.EqualFold(unquoted(name), unquoted(column)) })
		})
	}
	if len(columns) == 0 {
		columns = b.Columns // Databricks will name one that the SELECT lacks
	}
	if !b.InTableOrder || len(columns) < len(b.Columns) {
		byName = " by name"
	}
	return "select " + commas(columns) + " from " + b.out.Staging, byName
}

func databricksReplaceWhere(b *builder, conditions []string, staged, byName string) string {
	insert := "insert into " + b.target + byName
	if len(conditions) > 0 {
		insert += "\nreplace where " + allOf(conditions)
	}
	return insert + "\n" + staged
}

func databricksReplaceOn(b *builder, keys []string, staged, byName string) string {
	return "insert into " + b.target + " as " + dest + byName + "\nreplace on (" +
		allOf(matchKeys(databricksNames(b, keys), source, "<=>", dest)) + ")\n" + subquery(staged) + " as " + source
}

func databricksMerge(b *builder) string {
	target, from := cmp.Or(b.text("target_alias"), dest), cmp.Or(b.text("source_alias"), source)
	isTrue := func(key string) bool { return strings.EqualFold(b.text(key), "true") }
	match := matchKeys(databricksNames(b, b.keys()), from, "<=>", target)
	if len(match) == 0 {
		match = []string{"false"}
	}

	merge := "merge into "
	if isTrue("merge_with_schema_evolution") {
		merge = "merge with schema evolution into "
	}
	merge += b.target + " as " + target + "\nusing " + b.out.Staging + " as " + from + "\non " + allOf(append(b.predicates(), match...))
	if !isTrue("skip_matched_step") {
		set := " *"
		if b.enabled("merge_update_columns") || b.enabled("merge_exclude_columns") {
			set = "\n  " + strings.Join(assign(databricksNames(b, b.updatedColumns()), from), ",\n  ")
		}
		merge += "\nwhen matched" + b.and("matched_condition") + " then update set" + set
	}
	if !isTrue("skip_not_matched_step") {
		merge += "\nwhen not matched" + b.and("not_matched_condition") + " then insert *"
	}
	action := strings.TrimSpace(b.text("not_matched_by_source_action"))
	if lower := strings.ToLower(action); lower == "delete" || strings.HasPrefix(lower, "update") {
		merge += "\nwhen not matched by source" + b.and("not_matched_by_source_condition") + " then " + action
	}
	return merge
}

// databricksNames quotes each name, unless the user has.
func databricksNames(b *builder, names []string) []string {
	return each(names, func(name string) string { return b.namePart(name, !strings.Contains(name, "`")) })
}

// dbt-databricks allows a model to end in a semicolon.
func databricksSelect(b *builder) string {
	if query, found := strings.CutSuffix(strings.TrimRight(b.Select, " \t\r\n"), ";"); found {
		return query
	}
	return b.Select
}

// databricksFormat returns the file format, and checks it against the strategy as dbt does on every run.
func databricksFormat(b *builder) string {
	b.leaveIfSet("catalog_name")
	format := cmp.Or(strings.ToLower(b.text("file_format")), "delta")
	anyFormat := b.strategy == Append || b.strategy == InsertOverwrite || b.strategy == Merge && format == "hudi"
	if format != "delta" && !anyFormat {
		b.refuse("the %s strategy does not work with file_format %s; use delta", b.strategy, format)
	}
	return format
}

func databricksCreate(b *builder) {
	format := databricksFormat(b)
	b.leaveIfSet("row_filter")
	if format == "hudi" || strings.EqualFold(b.text("table_format"), "iceberg") {
		b.leaveToDbt("it is a Hudi or Iceberg table, so dbt must create it")
	}
	if truthy(b.Flags["use_materialization_v2"]) {
		b.leaveToDbt("with use_materialization_v2, dbt creates the table from its columns' configs, such as masks")
	}

	create := "create table " + b.target + "\nusing " + format
	addList := func(clause string, items []string) {
		if len(items) > 0 {
			create += "\n" + clause + " (" + commas(items) + ")"
		}
	}
	property := func(name, value string) string {
		return b.dialect.QuoteString(name) + " = " + b.dialect.QuoteString(value)
	}
	addList("options", b.pairs("options", b.mapping("options"), property))
	addList("partitioned by", b.list("partition_by"))
	addList("cluster by", b.list("liquid_clustered_by"))
	if !b.enabled("liquid_clustered_by") && b.enabled("auto_liquid_cluster") {
		create += "\ncluster by auto"
	}
	if b.enabled("clustered_by") && b.enabled("buckets") {
		addList("clustered by", b.list("clustered_by"))
		create += " into " + b.text("buckets") + " buckets"
	}
	if root := b.text("location_root"); root != "" {
		path := []string{strings.TrimSuffix(root, "/"), b.Target.Identifier}
		if b.enabled("include_full_name_in_path") {
			path = slices.Insert(path, 1, b.Target.Database, b.Target.Schema)
		}
		create += "\nlocation " + b.dialect.QuoteString(strings.Join(path, "/"))
	}
	addList("tblproperties", b.pairs("tblproperties", b.mapping("tblproperties"), property))
	b.add(CreateTable, create+"\nas\n"+databricksSelect(b))
}

func databricksDbtOnly(config map[string]any) []string {
	features := configured(config, "databricks_compute", "databricks_tags", "persist_constraints", "query_tags", "row_filter")
	if !truthy(config["skip_optimize"]) && len(configured(config, "zorder", "liquid_clustered_by", "auto_liquid_cluster")) > 0 {
		features = append(features, "optimize")
	}
	return features
}
