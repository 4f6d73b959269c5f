package snowflake

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Writer makes the statements of dbt-snowflake.
var Writer = &render.Writer{
	Spec:         Spec,
	ReplaceRows:  replace,
	CreateTable:  createTable,
	ReplaceTable: replaceTable,
	Raise:        render.FailingCast,
	EnsureSchema: ensureSchema,
	SetSession:   setSession,
	AsFile:       asFile,
}

// DDL commits on Snowflake, so the transaction holds only the DELETE and the INSERT.
func replace(b *render.Builder) {
	b.LeaveIfSet("catalog_name")
	keyed := b.IsSet("unique_key")
	deletes := b.Strategy == warehouse.DeleteInsert || b.Strategy == warehouse.Microbatch
	if kind := b.Text("tmp_relation_type"); deletes && keyed && kind != "" && kind != "table" {
		b.Refuse("%s with a unique_key needs tmp_relation_type table, not %s; remove tmp_relation_type", b.Strategy, kind)
	}

	b.AddHeader()
	// Always a table: with a view, the DELETE and the INSERT could see different rows.
	b.Staging = b.SchemaSQL() + "." + b.StagingName()
	b.Add(render.Stage, "create or replace temporary table "+b.Staging+" as "+render.Subquery(b.Select))
	b.Add(render.Begin, "begin transaction")
	switch {
	case b.Strategy == warehouse.Microbatch:
		const alias = "DBT_INTERNAL_TARGET"
		b.Delete(alias, append(b.Predicates(), b.BatchConditions(alias+".")...))
	case b.Strategy == warehouse.DeleteInsert && keyed:
		b.DeleteKeys(render.Dest, b.Predicates())
	}
	b.Add(render.Insert, insertStatement(b, keyed))
	b.Add(render.Commit, "commit")
	b.DropStaging()
}

func insertStatement(b *render.Builder, keyed bool) string {
	switch {
	case b.Strategy == warehouse.Merge && keyed:
		return b.Upsert(render.Dest, append(b.Predicates(), b.MergeKeys()...))
	case b.Strategy == warehouse.InsertOverwrite:
		columns := b.StrictList("overwrite_columns")
		if len(columns) == 0 {
			columns = b.InsertColumns()
		}
		return "insert overwrite" + strings.TrimPrefix(b.InsertStaged(columns), "insert")
	}
	return b.InsertStaged(b.InsertColumns())
}

func createTable(b *render.Builder) {
	b.LeaveIfSet("catalog_name")
	if strings.EqualFold(b.Text("table_format"), "iceberg") {
		b.LeaveToDbt("table_format is iceberg, so dbt must create the table")
	}
	create := "create " + tableKind(b.Config) + " " + b.Table
	switch tracking := strings.ToLower(b.Text("change_tracking")); tracking {
	case "":
	case "true", "false":
		create += "\nchange_tracking = " + tracking
	default:
		b.Refuse("change_tracking is %s; use true or false", tracking)
	}
	if b.IsSet("row_access_policy") {
		create += "\nwith row access policy " + b.Text("row_access_policy")
	}
	if b.IsSet("table_tag") {
		create += "\nwith tag (" + b.Text("table_tag") + ")"
	}

	b.AddHeader()
	cluster := render.Commas(b.List("cluster_by"))
	if cluster == "" {
		b.Add(render.CreateTable, create+" as "+render.Subquery(b.Select))
		return
	}
	b.Add(render.CreateTable, create+" as "+render.Subquery("select * from "+render.Subquery(b.Select)+"\norder by "+cluster))
	b.Add(render.CreateTable, "alter table "+b.Table+" cluster by ("+cluster+")")
	if b.IsSet("automatic_clustering") {
		b.Add(render.CreateTable, "alter table "+b.Table+" resume recluster")
	}
}

func tableKind(config warehouse.Config) string {
	if transient, isSet := config["transient"]; !isSet || warehouse.IsSet(transient) {
		return "transient table"
	}
	return "table"
}

// A clone copies no data, and COPY GRANTS takes those of the table that it replaces.
func replaceTable(swap render.Swap) []string {
	aside := Spec.SQL(swap.Aside)
	return []string{"create or replace " + tableKind(swap.Config) + " " + Spec.SQL(swap.Target) + " clone " + aside + " copy grants", "drop table " + aside}
}

// CREATE SCHEMA IF NOT EXISTS needs the right to create even when the schema exists.
func ensureSchema(b *render.Builder) string {
	return scriptBlock("describe schema "+b.SchemaSQL()+";", b.CreateSchema()+";")
}

func setSession(b *render.Builder) {
	if name := b.Text("snowflake_warehouse"); name != "" {
		const previous = "dbtpart_previous_warehouse"
		b.SetSession("set "+previous+` = (select coalesce('"' || current_warehouse() || '"', `+b.Spec.QuoteString(name)+"))",
			"use warehouse identifier($"+previous+")", "unset "+previous)
		b.SetSession("use warehouse " + name)
	}
	if tag := b.Text("query_tag"); tag != "" {
		b.SetSession("alter session set query_tag = "+b.Spec.QuoteString(tag), "alter session unset query_tag")
	}
}

// scriptBlock returns a Snowflake Scripting block as one statement.
func scriptBlock(body, onError string) string {
	block := "\nbegin\n" + body + "\nexception when other then\n" + onError + "\nend;\n"
	if strings.Contains(block, "$$") { // Snowflake has no other dollar quote
		return "execute immediate " + Spec.QuoteString(block)
	}
	return "execute immediate $$" + block + "$$"
}

// asFile makes one statement of a transaction that deletes. On Snowflake a failed statement
// leaves the transaction open, so a client that carries on would commit the DELETE without the INSERT.
func asFile(s render.Script) []string {
	file := render.SQLOf(s.Statements)
	begin, commit := s.Index(render.Begin), s.Index(render.Commit)
	if s.Index(render.Delete) < 0 || begin < 0 || commit < begin {
		return file
	}
	transaction := render.Terminated(Spec.Dialect, file[begin:commit+1])
	return slices.Replace(file, begin, commit+1, scriptBlock(transaction, "rollback;\nraise;"))
}
