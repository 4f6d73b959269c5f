package redshift

import (
	"cmp"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Writer makes the statements of dbt-redshift.
var Writer = &render.Writer{
	Spec:            Spec,
	ReplaceRows:     replace,
	CreateTable:     createTable,
	Raise:           render.FailingCast,
	Transactional:   true,
	EndsTransaction: []string{"commit", "end", "rollback", "abort", "truncate"},
	BareSchemaName:  true,
	MaxNameLength:   127,
	SetSession:      setSession,
}

func replace(b *render.Builder) {
	b.AddHeader()
	b.StageTable(tableLayout(b))
	keyed := b.IsSet("unique_key")
	switch {
	case b.Strategy == warehouse.Microbatch:
		b.Delete("", append(qualifiedPredicates(b), b.BatchConditions("")...))
	case b.Strategy == warehouse.DeleteInsert && keyed:
		b.DeleteKeys("", qualifiedPredicates(b))
	}
	if b.Strategy == warehouse.Merge && keyed {
		b.Add(render.Insert, b.Upsert("", append(qualifiedPredicates(b), render.MatchKeys(b.Keys(), render.Source, "=", b.Table)...)))
	} else {
		b.Add(render.Insert, b.InsertStaged(b.InsertColumns()))
	}
	b.DropStaging()
}

// Redshift takes no alias on the target, so dbt spells the table out in these two spellings of it.
func qualifiedPredicates(b *render.Builder) []string {
	return render.Each(b.Predicates(), func(predicate string) string {
		predicate = strings.ReplaceAll(predicate, render.Dest+".", b.Table+".")
		return strings.ReplaceAll(predicate, "dbt_internal_dest.", b.Table+".")
	})
}

func createTable(b *render.Builder) {
	b.AddHeader()
	b.Add(render.CreateTable, "create table "+b.Table+tableLayout(b)+" as "+render.Subquery(b.Select))
}

func tableLayout(b *render.Builder) string {
	var layout string
	if b.Config["backup"] == false {
		layout += "\nbackup no"
	}
	switch dist := strings.ToLower(strings.TrimSpace(b.Text("dist"))); dist {
	case "", "auto":
	case "all", "even":
		layout += "\ndiststyle " + dist
	default:
		layout += "\ndiststyle key distkey (" + dist + ")"
	}
	kind := cmp.Or(b.Text("sort_type"), "compound")
	if kind != "compound" && kind != "interleaved" {
		b.Refuse("sort_type is %s; use compound or interleaved", kind)
	}
	if sort := b.List("sort"); len(sort) > 0 {
		layout += "\n" + kind + " sortkey (" + render.Commas(sort) + ")"
	}
	return layout
}

func setSession(b *render.Builder) {
	if group := b.Text("query_group"); group != "" {
		b.SetSession("set query_group to "+b.Spec.QuoteString(group), "reset query_group")
	}
}
