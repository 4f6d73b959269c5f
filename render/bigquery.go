package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

var bigquery = warehouse{
	strategies: []string{InsertOverwrite, Merge, Microbatch},
	keyed:      Merge,
	keyless:    Merge,
	raise:      "select error(%s)",
	replace:    bigqueryReplace,
	create:     bigqueryCreate,
	file:       bigqueryFile,
	dbtOnly: func(config map[string]any) []string {
		return configured(config, "job_execution_timeout_seconds")
	},
}

// Every strategy is one MERGE, so none needs a transaction.
func bigqueryReplace(b *builder) {
	p := parsePartitioning(b)
	if p.copyPartitions {
		b.leaveToDbt("copy_partitions uses BigQuery's copy jobs, which SQL cannot start")
	}
	if b.strategy != Merge && p.field == "" {
		b.refuse("on bigquery the %s strategy needs partition_by; add it to the model's config", b.strategy)
	}
	var static []string
	if b.strategy != Merge {
		static = b.strictList("partitions")
	}
	dynamic := b.strategy != Merge && len(static) == 0

	// DECLARE comes before any other statement, and the header may start with its own.
	if dynamic {
		b.add(Session, "declare dbtpart_partitions array<"+p.valueType()+">")
	}
	if (dynamic || changesSchema(b.Config)) && strings.Contains(b.Select, "_dbt_max_partition") && p.field != "" {
		b.add(Session, "declare _dbt_max_partition "+p.valueType()+" default (\n  select max("+p.field+") from "+b.target+
			" where "+p.field+" is not null\n)")
	}
	b.header()

	switch {
	case dynamic:
		b.out.Staging = b.schema() + "." + b.dialect.QuoteName(b.stagingName())
		b.add(Stage, "create or replace table "+b.out.Staging+bigqueryOptions(b, true)+" as "+subquery(b.Select))
		b.add(Session, "set dbtpart_partitions = (\n  select array_agg(distinct "+p.ofSource()+" ignore nulls) from "+b.out.Staging+"\n)")
		b.add(Insert, bigqueryOverwrite(b, p, b.out.Staging, "unnest(dbtpart_partitions)"))
		b.dropStaging()
	case len(static) > 0:
		b.add(Insert, bigqueryOverwrite(b, p, subquery(b.Select), subquery("  "+commas(static))))
	default:
		b.add(Insert, bigqueryMerge(b, p))
	}
}

func bigqueryOverwrite(b *builder, p partitioning, from, partitions string) string {
	columns := p.withPseudoColumn(b.columns())
	return mergeInto(b.target+" as "+dest, p.rows(from), nil) +
		"\nwhen not matched by source and " + p.ofTarget() + " in " + partitions + " then delete" +
		insertUnmatched(columns, fromSource(columns))
}

func bigqueryMerge(b *builder, p partitioning) string {
	conditions, keyed := b.predicates(), b.enabled("unique_key")
	if p.field != "" && b.enabled("require_partition_filter") {
		// True of every row, and enough for BigQuery's check.
		conditions = append(conditions, p.targetColumn()+" is null or "+p.targetColumn()+" is not null")
	}
	var update string
	if keyed {
		conditions = append(conditions, b.mergeKeys()...)
		updated := b.updatedColumns()
		if !b.enabled("merge_update_columns") && !slices.Contains(each(b.list("merge_exclude_columns"), strings.ToUpper), partitionTime) {
			updated = p.withPseudoColumn(updated)
		}
		update = updateMatched(assign(updated, source))
	} else {
		conditions = append(conditions, "false")
	}
	columns := p.withPseudoColumn(b.columns())
	return mergeInto(b.target+" as "+dest, p.rows(subquery(b.Select)), conditions) + update + insertUnmatched(columns, fromSource(columns))
}

func bigqueryCreate(b *builder) {
	p := parsePartitioning(b)
	b.leaveIfSet("catalog_name", "catalog")
	if p.ingestionTime {
		b.leaveToDbt("a table with time_ingestion_partitioning is created from column types, which dbt asks BigQuery for")
	}
	if p.dataType == "int64" && (p.start == "" || p.end == "" || p.interval == "") {
		b.refuse("an int64 partition_by needs a range; add range: {start: N, end: N, interval: N}")
	}
	create := "create table " + b.target + p.clause()
	if cluster := b.list("cluster_by"); len(cluster) > 0 {
		create += "\ncluster by " + commas(cluster)
	}
	b.header()
	b.add(CreateTable, create+bigqueryOptions(b, false)+" as "+subquery(b.Select))
}

// bigqueryOptions returns the table's OPTIONS. A staging table shares its labels, tags and key,
// and expires in case a failure leaves it behind.
func bigqueryOptions(b *builder, staging bool) string {
	var options []string
	add := func(name, value string) {
		if value != "" {
			options = append(options, name+" = "+value)
		}
	}
	addPairs := func(name, key string, m map[string]any) {
		if len(m) > 0 {
			add(name, "["+commas(b.pairs(key, m, func(name, value string) string {
				return "(" + b.dialect.QuoteString(name) + ", " + b.dialect.QuoteString(value) + ")"
			}))+"]")
		}
	}

	hours := "12"
	if !staging {
		hours = b.text("hours_to_expiration")
		add("partition_expiration_days", b.text("partition_expiration_days"))
		add("enable_change_history", b.text("enable_change_history"))
		if b.Config["partition_by"] != nil {
			add("require_partition_filter", b.text("require_partition_filter"))
		}
	}
	if hours != "" {
		add("expiration_timestamp", "timestamp_add(current_timestamp(), interval "+hours+" hour)")
	}
	if key := b.text("kms_key_name"); key != "" {
		add("kms_key_name", b.dialect.QuoteString(key))
	}
	labels := map[string]any{}
	if b.enabled("labels_from_meta") {
		maps.Copy(labels, b.mapping("meta"))
	}
	maps.Copy(labels, b.mapping("labels"))
	addPairs("labels", "labels", labels)
	addPairs("tags", "resource_tags", b.mapping("resource_tags"))

	if len(options) == 0 {
		return ""
	}
	return "\noptions " + subquery("  "+strings.Join(options, ",\n  "))
}

// bigqueryJobs groups the statements as dbt sends them: each hook alone, and the rest as one script.
func bigqueryJobs(s Script) []string {
	dialect := sqltext.DialectOf("bigquery")
	var jobs []string
	for i, statement := range s.Statements {
		if i > 0 && statement.Role != RunHook && s.Statements[i-1].Role != RunHook {
			last := &jobs[len(jobs)-1]
			*last = dialect.Terminate(*last) + "\n\n" + statement.SQL
		} else {
			jobs = append(jobs, statement.SQL)
		}
	}
	return jobs
}

// bigqueryFile puts each job that may declare variables in a block of its own. DECLARE is allowed
// only at the start of a block, and the variables end with it.
func bigqueryFile(s Script) []string {
	return each(bigqueryJobs(s), func(job string) string {
		if !strings.Contains(strings.ToLower(job), "declare") {
			return job
		}
		return "begin\n\n" + sqltext.DialectOf("bigquery").Terminate(job) + "\n\nend"
	})
}
