package bigquery

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Writer makes the statements of dbt-bigquery.
var Writer = &render.Writer{
	Spec:         Spec,
	ReplaceRows:  replace,
	CreateTable:  createTable,
	ReplaceTable: replaceTable,
	Raise:        "select error(%s)",
	AsFile:       asFile,
	AsCalls:      asJobs,
	DbtOnly: func(config warehouse.Config) []string {
		return render.Configured(config, "job_execution_timeout_seconds")
	},
	Macros: []string{
		"bq_create_table_as", "bq_dynamic_insert_overwrite_sql", "bq_generate_incremental_build_sql",
		"bq_generate_incremental_insert_overwrite_build_sql", "bq_generate_incremental_merge_build_sql",
		"bq_generate_microbatch_build_sql", "bq_insert_overwrite_sql", "bq_static_insert_overwrite_sql",
		"bigquery_table_options", "declare_dbt_max_partition",
	},
}

// Every strategy is one MERGE, so none needs a transaction.
func replace(b *render.Builder) {
	p := parsePartitioning(b)
	if p.copyPartitions {
		b.LeaveToDbt("copy_partitions uses BigQuery's copy jobs, which SQL cannot start")
	}
	if b.Strategy != warehouse.Merge && p.field == "" {
		b.Refuse("on bigquery the %s strategy needs partition_by; add it to the model's config", b.Strategy)
	}
	var static []string
	if b.Strategy != warehouse.Merge {
		static = b.StrictList("partitions")
	}
	dynamic := b.Strategy != warehouse.Merge && len(static) == 0

	// DECLARE comes before any other statement, and the header may start with its own.
	if dynamic {
		b.Add(render.Session, "declare dbtpart_partitions array<"+p.valueType()+">")
	}
	if (dynamic || render.ChangesSchema(b.Config)) && strings.Contains(b.Select, "_dbt_max_partition") && p.field != "" {
		b.Add(render.Session, "declare _dbt_max_partition "+p.valueType()+" default (\n  select max("+p.field+") from "+b.Table+
			" where "+p.field+" is not null\n)")
	}
	b.AddHeader()

	rows := render.Subquery(b.Select)
	if dynamic || b.Measured {
		b.Staging = b.SchemaSQL() + "." + b.Spec.QuoteName(b.StagingName())
		b.Add(render.Stage, "create or replace table "+b.Staging+tableOptions(b, true)+" as "+rows)
		rows = b.Staging
		defer b.DropStaging()
	}
	if p.field != "" && b.IsSet("require_partition_filter") {
		// True of every row, and enough for BigQuery's check.
		b.Match.Filter = p.targetColumn() + " is null or " + p.targetColumn() + " is not null"
	}
	b.Match.Alias = render.Dest
	switch {
	case dynamic:
		b.Add(render.Session, "set dbtpart_partitions = (\n  select array_agg(distinct "+p.ofSource()+" ignore nulls) from "+b.Staging+"\n)")
		b.Add(render.Insert, overwrite(b, p, rows, "unnest(dbtpart_partitions)"))
		b.Replaces(render.Dest, p.ofTarget()+" in (select "+p.ofSource()+" from "+rows+")")
		b.Match.Narrowed = false
		if !p.ingestionTime { // or the table lacks the field
			b.Match.Keys = []string{p.ofSource()}
		}
	case len(static) > 0:
		listed := render.Subquery("  " + render.Commas(static))
		b.Add(render.Insert, overwrite(b, p, rows, listed))
		b.Replaces(render.Dest, p.ofTarget()+" in "+listed)
	default:
		b.Add(render.Insert, mergeStatement(b, p, rows))
	}
}

func overwrite(b *render.Builder, p partitioning, from, partitions string) string {
	columns := p.withPseudoColumn(b.InsertColumns())
	return render.MergeInto(b.Table+" as "+render.Dest, p.rows(from), nil) +
		"\nwhen not matched by source and " + p.ofTarget() + " in " + partitions + " then delete" +
		render.InsertUnmatched(columns, render.FromSource(columns))
}

func mergeStatement(b *render.Builder, p partitioning, rows string) string {
	conditions, keyed := b.Predicates(), b.IsSet("unique_key")
	if b.Match.Filter != "" {
		conditions = append(conditions, b.Match.Filter)
	}
	var update string
	if keyed {
		conditions = append(conditions, b.MergeKeys()...)
		b.ReplacesJoined(render.Dest, render.Source, render.Each(conditions, render.Parenthesized))
		updated := b.UpdatedColumns()
		if !b.IsSet("merge_update_columns") && !slices.Contains(render.Each(b.List("merge_exclude_columns"), strings.ToUpper), partitionTime) {
			updated = p.withPseudoColumn(updated)
		}
		update = render.UpdateMatched(render.Assign(updated, render.Source))
	} else {
		conditions = append(conditions, "false")
	}
	columns := p.withPseudoColumn(b.InsertColumns())
	return render.MergeInto(b.Table+" as "+render.Dest, p.rows(rows), conditions) + update + render.InsertUnmatched(columns, render.FromSource(columns))
}

func createTable(b *render.Builder) {
	p := parsePartitioning(b)
	b.LeaveIfSet("catalog_name", "catalog")
	if p.ingestionTime {
		b.LeaveToDbt("a table with time_ingestion_partitioning is created from column types, which dbt asks BigQuery for")
	}
	if p.dataType == "int64" && (p.start == "" || p.end == "" || p.interval == "") {
		b.Refuse("an int64 partition_by needs a range; add range: {start: N, end: N, interval: N}")
	}
	create := "create table " + b.Table + p.clause()
	if cluster := b.List("cluster_by"); len(cluster) > 0 {
		create += "\ncluster by " + render.Commas(cluster)
	}
	b.AddHeader()
	b.Add(render.CreateTable, create+tableOptions(b, false)+" as "+render.Subquery(b.Select))
}

// A copy job scans nothing, and brings the partitioning and the options along.
func replaceTable(swap render.Swap) []string {
	aside := Spec.SQL(swap.Aside)
	return []string{"create or replace table " + Spec.SQL(swap.Target) + " copy " + aside, "drop table " + aside}
}

// tableOptions returns the table's OPTIONS. A staging table shares its labels, tags and key,
// and expires in case a failure leaves it behind.
func tableOptions(b *render.Builder, staging bool) string {
	var options []string
	add := func(name, value string) {
		if value != "" {
			options = append(options, name+" = "+value)
		}
	}
	addPairs := func(name, key string, m map[string]any) {
		if len(m) > 0 {
			add(name, "["+render.Commas(b.Pairs(key, m, func(name, value string) string {
				return "(" + b.Spec.QuoteString(name) + ", " + b.Spec.QuoteString(value) + ")"
			}))+"]")
		}
	}

	hours := "12"
	if !staging {
		hours = b.Text("hours_to_expiration")
		add("partition_expiration_days", b.Text("partition_expiration_days"))
		add("enable_change_history", b.Text("enable_change_history"))
		if b.Config["partition_by"] != nil {
			add("require_partition_filter", b.Text("require_partition_filter"))
		}
	}
	if hours != "" {
		add("expiration_timestamp", "timestamp_add(current_timestamp(), interval "+hours+" hour)")
	}
	if key := b.Text("kms_key_name"); key != "" {
		add("kms_key_name", b.Spec.QuoteString(key))
	}
	labels := map[string]any{}
	if b.IsSet("labels_from_meta") {
		maps.Copy(labels, b.Mapping("meta"))
	}
	maps.Copy(labels, b.Mapping("labels"))
	addPairs("labels", "labels", labels)
	addPairs("tags", "resource_tags", b.Mapping("resource_tags"))

	if len(options) == 0 {
		return ""
	}
	return "\noptions " + render.Subquery("  "+strings.Join(options, ",\n  "))
}

// asJobs groups the statements as dbt sends them: each hook alone, and the rest as one script.
func asJobs(statements []render.Statement) []string {
	dialect := Spec.Dialect
	var jobs []string
	for i, statement := range statements {
		if i > 0 && statement.Role != render.RunHook && statements[i-1].Role != render.RunHook {
			last := &jobs[len(jobs)-1]
			*last = dialect.Terminate(*last) + "\n\n" + statement.SQL
		} else {
			jobs = append(jobs, statement.SQL)
		}
	}
	return jobs
}

// asFile puts each job that may declare variables in a block of its own. DECLARE is allowed
// only at the start of a block, and the variables end with it.
func asFile(s render.Script) []string {
	return render.Each(asJobs(s.Statements), func(job string) string {
		if !strings.Contains(strings.ToLower(job), "declare") {
			return job
		}
		return "begin\n\n" + Spec.Terminate(job) + "\n\nend"
	})
}
