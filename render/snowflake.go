package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

var snowflake = warehouse{
	strategies:   []string{Append, DeleteInsert, InsertOverwrite, Merge, Microbatch},
	keyed:        Merge,
	keyless:      Merge,
	raise:        failingCast,
	replace:      snowflakeReplace,
	create:       snowflakeCreate,
	ensureSchema: snowflakeEnsureSchema,
	session:      snowflakeSession,
	file:         snowflakeFile,
}

// DDL commits on Snowflake, so the transaction holds only the DELETE and the INSERT.
func snowflakeReplace(b *builder) {
	b.leaveIfSet("catalog_name")
	keyed := b.enabled("unique_key")
	deletes := b.strategy == DeleteInsert || b.strategy == Microbatch
	if kind := b.text("tmp_relation_type"); deletes && keyed && kind != "" && kind != "table" {
		b.refuse("%s with a unique_key needs tmp_relation_type table, not %s; remove tmp_relation_type", b.strategy, kind)
	}

	b.header()
	// Always a table: with a view, the DELETE and the INSERT could see different rows.
	b.out.Staging = b.schema() + "." + b.stagingName()
	b.add(Stage, "create or replace temporary table "+b.out.Staging+" as "+subquery(b.Select))
	b.add(Begin, "begin transaction")
	switch {
	case b.strategy == Microbatch:
		const alias = "DBT_INTERNAL_TARGET"
		b.delete(alias, append(b.predicates(), b.window(alias+".?", "to_timestamp_tz(?)")...))
	case b.strategy == DeleteInsert && keyed:
		b.deleteKeys(dest, b.predicates())
	}
	b.add(Insert, snowflakeInsert(b, keyed))
	b.add(Commit, "commit")
	b.dropStaging()
}

func snowflakeInsert(b *builder, keyed bool) string {
	switch {
	case b.strategy == Merge && keyed:
		return b.upsert(b.target+" as "+dest, append(b.predicates(), b.mergeKeys()...))
	case b.strategy == InsertOverwrite:
		columns := b.strictList("overwrite_columns")
		if len(columns) == 0 {
			columns = b.columns()
		}
		return "insert overwrite" + strings.TrimPrefix(b.insert(columns), "insert")
	}
	return b.insert(b.columns())
}

func snowflakeCreate(b *builder) {
	b.leaveIfSet("catalog_name")
	if strings.EqualFold(b.text("table_format"), "iceberg") {
		b.leaveToDbt("table_format is iceberg, so dbt must create the table")
	}
	create := "create table " + b.target
	if transient, isSet := b.Config["transient"]; !isSet || truthy(transient) {
		create = "create transient table " + b.target
	}
	switch tracking := strings.ToLower(b.text("change_tracking")); tracking {
	case "":
	case "true", "false":
		create += "\nchange_tracking = " + tracking
	default:
		b.refuse("change_tracking is %s; use true or false", tracking)
	}
	if b.enabled("row_access_policy") {
		create += "\nwith row access policy " + b.text("row_access_policy")
	}
	if b.enabled("table_tag") {
		create += "\nwith tag (" + b.text("table_tag") + ")"
	}

	b.header()
	cluster := commas(b.list("cluster_by"))
	if cluster == "" {
		b.add(CreateTable, create+" as "+subquery(b.Select))
		return
	}
	b.add(CreateTable, create+" as "+subquery("select * from "+subquery(b.Select)+"\norder by "+cluster))
	b.add(CreateTable, "alter table "+b.target+" cluster by ("+cluster+")")
	if b.enabled("automatic_clustering") {
		b.add(CreateTable, "alter table "+b.target+" resume recluster")
	}
}

// CREATE SCHEMA IF NOT EXISTS needs the right to create even when the schema exists.
func snowflakeEnsureSchema(b *builder) string {
	return snowflakeBlock("describe schema "+b.schema()+";", b.createSchema()+";")
}

func snowflakeSession(b *builder) {
	if name := b.text("snowflake_warehouse"); name != "" {
		const previous = "dbtpart_previous_warehouse"
		b.setSession("set "+previous+` = (select coalesce('"' || current_warehouse() || '"', `+b.dialect.QuoteString(name)+"))",
			"use warehouse identifier($"+previous+")", "unset "+previous)
		b.setSession("use warehouse " + name)
	}
	if tag := b.text("query_tag"); tag != "" {
		b.setSession("alter session set query_tag = "+b.dialect.QuoteString(tag), "alter session unset query_tag")
	}
}

// snowflakeBlock returns a Snowflake Scripting block as one statement.
func snowflakeBlock(body, onError string) string {
	block := "\nbegin\n" + body + "\nexception when other then\n" + onError + "\nend;\n"
	if strings.Contains(block, "$$") { // Snowflake has no other dollar quote
		return "execute immediate " + sqltext.DialectOf("snowflake").QuoteString(block)
	}
	return "execute immediate $$" + block + "$$"
}

// snowflakeFile makes one statement of a transaction that deletes. On Snowflake a failed statement
// leaves the transaction open, so a client that carries on would commit the DELETE without the INSERT.
func snowflakeFile(s Script) []string {
	file := sqlOf(s.Statements)
	begin, commit := s.index(Begin), s.index(Commit)
	if s.index(Delete) < 0 || begin < 0 || commit < begin {
		return file
	}
	transaction := terminated(sqltext.DialectOf("snowflake"), file[begin:commit+1])
	return slices.Replace(file, begin, commit+1, snowflakeBlock(transaction, "rollback;\nraise;"))
}
