package render

import (
	"cmp"
	"strings"
)

var redshift = warehouse{
	strategies:      []string{Append, DeleteInsert, Merge, Microbatch},
	keyed:           DeleteInsert,
	keyless:         Append,
	transactional:   true,
	endsTransaction: []string{"commit", "end", "rollback", "abort", "truncate"},
	oneDatabase:     true,
	maxName:         127,
	raise:           failingCast,
	replace:         redshiftReplace,
	create:          redshiftCreate,
	session:         redshiftSession,
}

// failingCast raises an error that quotes the message, where no function does that.
const failingCast = "select cast(%s as integer)"

func redshiftReplace(b *builder) {
	b.header()
	b.stageTable(redshiftLayout(b))
	keyed := b.enabled("unique_key")
	switch {
	case b.strategy == Microbatch:
		b.delete("", append(redshiftPredicates(b), b.window("?", "timestamp ?")...))
	case b.strategy == DeleteInsert && keyed:
		b.deleteKeys("", redshiftPredicates(b))
	}
	if b.strategy == Merge && keyed {
		b.add(Insert, b.upsert(b.target, append(redshiftPredicates(b), matchKeys(b.keys(), source, "=", b.target)...)))
	} else {
		b.add(Insert, b.insert(b.columns()))
	}
	b.dropStaging()
}

// Redshift takes no alias on the target, so dbt spells the table out in these two spellings of it.
func redshiftPredicates(b *builder) []string {
	return each(b.predicates(), func(predicate string) string {
		predicate = strings.ReplaceAll(predicate, dest+".", b.target+".")
		return strings.ReplaceAll(predicate, "dbt_internal_dest.", b.target+".")
	})
}

func redshiftCreate(b *builder) {
	b.header()
	b.add(CreateTable, "create table "+b.target+redshiftLayout(b)+" as "+subquery(b.Select))
}

func redshiftLayout(b *builder) string {
	var layout string
	if b.Config["backup"] == false {
		layout += "\nbackup no"
	}
	switch dist := strings.ToLower(strings.TrimSpace(b.text("dist"))); dist {
	case "", "auto":
	case "all", "even":
		layout += "\ndiststyle " + dist
	default:
		layout += "\ndiststyle key distkey (" + dist + ")"
	}
	kind := cmp.Or(b.text("sort_type"), "compound")
	if kind != "compound" && kind != "interleaved" {
		b.refuse("sort_type is %s; use compound or interleaved", kind)
	}
	if sort := b.list("sort"); len(sort) > 0 {
		layout += "\n" + kind + " sortkey (" + commas(sort) + ")"
	}
	return layout
}

func redshiftSession(b *builder) {
	if group := b.text("query_group"); group != "" {
		b.setSession("set query_group to "+b.dialect.QuoteString(group), "reset query_group")
	}
}
