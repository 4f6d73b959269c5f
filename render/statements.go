package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// dbt's aliases, which users name in their predicates.
const (
	Dest   = "DBT_INTERNAL_DEST"
	Source = "DBT_INTERNAL_SOURCE"
)

// unknownColumns stands for the column names in a script that was written without them.
const unknownColumns = "<columns>"

// Commas joins a list.
func Commas(items []string) string { return strings.Join(items, ", ") }

// Each applies format to every item.
func Each(items []string, format func(string) string) []string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = format(item)
	}
	return formatted
}

// AllOf joins conditions as they are. Where dbt puts no parentheses around a predicate, neither
// may we: a predicate with OR would select other rows.
func AllOf(conditions []string) string { return strings.Join(conditions, "\n  and ") }

// Parenthesized wraps a condition.
func Parenthesized(condition string) string { return "(" + condition + ")" }

// Subquery gives the query lines of its own, since it may end in a line comment.
func Subquery(query string) string { return "(\n" + query + "\n)" }

// InsertColumns returns the columns to insert, and disarms the script if they are unknown.
func (b *Builder) InsertColumns() []string {
	if len(b.Columns) == 0 {
		b.needsColumns = true
		return []string{unknownColumns}
	}
	return b.Columns
}

// StageTable stages the SELECT in a temporary table with the given layout clauses.
func (b *Builder) StageTable(layout string) {
	b.Staging = b.StagingName()
	b.Add(Stage, "create temporary table "+b.Staging+layout+" as "+Subquery(b.Select))
}

// DropStaging drops the staged table.
func (b *Builder) DropStaging() { b.Add(Cleanup, "drop table if exists "+b.Staging) }

// InsertStaged returns the INSERT of the staged rows.
func (b *Builder) InsertStaged(columns []string) string {
	list := Commas(columns)
	return "insert into " + b.Table + " (" + list + ")\nselect " + list + "\nfrom " + b.Staging
}

// DeleteKeys deletes the rows whose key is staged. As in dbt, a null key matches nothing.
func (b *Builder) DeleteKeys(alias string, predicates []string) {
	keys := Commas(b.Keys())
	staged := "(" + keys + ") in (select " + keys + " from " + b.Staging + ")"
	b.Delete(alias, append([]string{staged}, predicates...))
}

// Delete deletes the rows of the target that meet all conditions. The alias may be "".
func (b *Builder) Delete(alias string, conditions []string) {
	b.Replaces(alias, conditions...)
	if alias != "" {
		alias = " as " + alias
	}
	b.Add(Delete, "delete from "+b.Table+alias+"\nwhere "+AllOf(conditions))
}

// BatchConditions returns the conditions for the rows of the batch. The qualifier goes before the column.
func (b *Builder) BatchConditions(qualifier string) []string {
	if !b.IsSet("event_time") {
		b.Refuse("the microbatch strategy needs an event_time; add it to the model's config")
	}
	if !b.Start.Before(b.End) {
		b.Refuse("the microbatch strategy needs a window that ends after it starts; give a partition or a range")
	}
	return b.Spec.Writes.Batch.Conditions(qualifier+b.Text("event_time"), partition.Window{Start: b.Start, End: b.End})
}

// MatchKeys compares each key of two aliases.
func MatchKeys(keys []string, left, operator, right string) []string {
	return Each(keys, func(key string) string { return left + "." + key + " " + operator + " " + right + "." + key })
}

// MergeKeys is the key match of dbt's default merge, where only a single key can match on null.
func (b *Builder) MergeKeys() []string {
	if b.SingleKey() && warehouse.IsSet(b.Flags["enable_truthy_nulls_equals_macro"]) {
		return MatchKeys(b.Keys(), Source, "is not distinct from", Dest)
	}
	return MatchKeys(b.Keys(), Source, "=", Dest)
}

// Assign sets each column to the value of the same name in alias.
func Assign(columns []string, alias string) []string {
	return Each(columns, func(column string) string { return column + " = " + alias + "." + column })
}

// UpdateRules returns merge_update_columns, and merge_exclude_columns in lower case.
func (b *Builder) UpdateRules() (only, except []string) {
	only, except = b.StrictList("merge_update_columns"), b.List("merge_exclude_columns")
	if len(only) > 0 && len(except) > 0 {
		b.Refuse("merge_update_columns and merge_exclude_columns are both set; keep one")
	}
	if text, isText := b.Config["merge_exclude_columns"].(string); isText {
		except = strings.Split(text, "") // dbt reads a string as a list of its characters
	}
	return only, Each(except, strings.ToLower)
}

// UpdatedColumns returns the columns that a merge sets on a matched row.
func (b *Builder) UpdatedColumns() []string {
	only, except := b.UpdateRules()
	if len(only) > 0 {
		return only
	}
	if len(except) == 0 {
		return b.InsertColumns()
	}
	kept := slices.DeleteFunc(slices.Clone(b.InsertColumns()), func(column string) bool {
		return slices.Contains(except, strings.ToLower(Unquoted(column)))
	})
	if len(kept) == 0 {
		b.Refuse("merge_exclude_columns leaves no column to update; remove one from the list")
	}
	return kept
}

// Unquoted returns the name of a column that is spelled as SQL.
func Unquoted(column string) string {
	if len(column) < 2 || (column[0] != '"' && column[0] != '`') {
		return column
	}
	quote := column[:1]
	return strings.ReplaceAll(column[1:len(column)-1], quote+quote, quote)
}

// MergeInto opens a MERGE. With no conditions, nothing matches.
func MergeInto(target, from string, conditions []string) string {
	on := "false"
	if len(conditions) > 0 {
		on = AllOf(Each(conditions, Parenthesized))
	}
	return "merge into " + target + "\nusing " + from + " as " + Source + "\non " + on
}

// UpdateMatched is the clause of a MERGE for the rows that match.
func UpdateMatched(assignments []string) string {
	return "\nwhen matched then update set\n  " + strings.Join(assignments, ",\n  ")
}

// InsertUnmatched is the clause of a MERGE for the other rows.
func InsertUnmatched(columns, values []string) string {
	return "\nwhen not matched then insert (" + Commas(columns) + ")\n  values (" + Commas(values) + ")"
}

// FromSource qualifies each column by Source.
func FromSource(columns []string) []string {
	return Each(columns, func(column string) string { return Source + "." + column })
}

// Upsert merges the staged rows into the target. The alias may be "".
func (b *Builder) Upsert(alias string, conditions []string) string {
	b.ReplacesJoined(alias, Source, Each(conditions, Parenthesized))
	target, columns := b.Table, b.InsertColumns()
	if alias != "" {
		target += " as " + alias
	}
	return MergeInto(target, b.Staging, conditions) +
		UpdateMatched(Assign(b.UpdatedColumns(), Source)) + InsertUnmatched(columns, FromSource(columns))
}

// AndCondition returns the extra condition of a MERGE clause that a config holds; "" if it is unset.
func (b *Builder) AndCondition(key string) string {
	if !b.IsSet(key) {
		return ""
	}
	return " and " + Parenthesized(b.Text(key))
}
