package render

import (
	"slices"
	"strings"
	"time"
)

// dbt's aliases, which users name in their predicates.
const (
	dest   = "DBT_INTERNAL_DEST"
	source = "DBT_INTERNAL_SOURCE"
)

// unknownColumns stands for the column names in a script that was written without them.
const unknownColumns = "<columns>"

func commas(items []string) string { return strings.Join(items, ", ") }

// each applies format to every item.
func each(items []string, format func(string) string) []string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = format(item)
	}
	return formatted
}

// allOf joins conditions as they are. Where dbt puts no parentheses around a predicate, neither
// may we: a predicate with OR would select other rows.
func allOf(conditions []string) string { return strings.Join(conditions, "\n  and ") }

func parenthesized(condition string) string { return "(" + condition + ")" }

// subquery gives the query lines of its own, since it may end in a line comment.
func subquery(query string) string { return "(\n" + query + "\n)" }

// columns returns the columns to insert, and disarms the script if they are unknown.
func (b *builder) columns() []string {
	if len(b.Columns) == 0 {
		b.out.NeedsColumns = true
		return []string{unknownColumns}
	}
	return b.Columns
}

// stageTable stages the SELECT in a temporary table with the given layout clauses.
func (b *builder) stageTable(layout string) {
	b.out.Staging = b.stagingName()
	b.add(Stage, "create temporary table "+b.out.Staging+layout+" as "+subquery(b.Select))
}

func (b *builder) dropStaging() { b.add(Cleanup, "drop table if exists "+b.out.Staging) }

func (b *builder) insert(columns []string) string {
	list := commas(columns)
	return "insert into " + b.target + " (" + list + ")\nselect " + list + "\nfrom " + b.out.Staging
}

// deleteKeys deletes the rows whose key is staged. As in dbt, a null key matches nothing.
func (b *builder) deleteKeys(alias string, predicates []string) {
	keys := commas(b.keys())
	staged := "(" + keys + ") in (select " + keys + " from " + b.out.Staging + ")"
	b.delete(alias, append([]string{staged}, predicates...))
}

func (b *builder) delete(alias string, conditions []string) {
	if alias != "" {
		alias = " as " + alias
	}
	b.add(Delete, "delete from "+b.target+alias+"\nwhere "+allOf(conditions))
}

// window returns the conditions for the batch. The column's and the bounds' formats each hold a ?.
func (b *builder) window(column, bound string) []string {
	if !b.enabled("event_time") {
		b.refuse("the microbatch strategy needs an event_time; add it to the model's config")
	}
	if !b.Start.Before(b.End) {
		b.refuse("the microbatch strategy needs a window that ends after it starts; give a partition or a range")
	}
	column = strings.Replace(column, "?", b.text("event_time"), 1)
	literal := func(t time.Time) string {
		return strings.Replace(bound, "?", t.UTC().Format("'2006-01-02 15:04:05-07:00'"), 1)
	}
	return []string{column + " >= " + literal(b.Start), column + " < " + literal(b.End)}
}

// matchKeys compares each key of two aliases.
func matchKeys(keys []string, left, operator, right string) []string {
	return each(keys, func(key string) string { return left + "." + key + " " + operator + " " + right + "." + key })
}

// mergeKeys is the key match of dbt's default merge, where only a single key can match on null.
func (b *builder) mergeKeys() []string {
	if b.singleKey() && truthy(b.Flags["enable_truthy_nulls_equals_macro"]) {
		return matchKeys(b.keys(), source, "is not distinct from", dest)
	}
	return matchKeys(b.keys(), source, "=", dest)
}

// assign sets each column to the value of the same name in alias.
func assign(columns []string, alias string) []string {
	return each(columns, func(column string) string { return column + " = " + alias + "." + column })
}

// updateRules returns merge_update_columns, and merge_exclude_columns in lower case.
func (b *builder) updateRules() (only, except []string) {
	only, except = b.strictList("merge_update_columns"), b.list("merge_exclude_columns")
	if len(only) > 0 && len(except) > 0 {
		b.refuse("merge_update_columns and merge_exclude_columns are both set; keep one")
	}
	if text, isText := b.Config["merge_exclude_columns"].(string); isText {
		except = strings.Split(text, "") // dbt reads a string as a list of its characters
	}
	return only, each(except, strings.ToLower)
}

// updatedColumns returns the columns that a merge sets on a matched row.
func (b *builder) updatedColumns() []string {
	only, except := b.updateRules()
	if len(only) > 0 {
		return only
	}
	if len(except) == 0 {
		return b.columns()
	}
	kept := slices.DeleteFunc(slices.Clone(b.columns()), func(column string) bool {
		return slices.Contains(except, strings.ToLower(unquoted(column)))
	})
	if len(kept) == 0 {
		b.refuse("merge_exclude_columns leaves no column to update; remove one from the list")
	}
	return kept
}

// unquoted returns the name of a column that is spelled as SQL.
func unquoted(column string) string {
	if len(column) < 2 || (column[0] != '"' && column[0] != '`') {
		return column
	}
	quote := column[:1]
	return strings.ReplaceAll(column[1:len(column)-1], quote+quote, quote)
}

// mergeInto opens a MERGE. With no conditions, nothing matches.
func mergeInto(target, from string, conditions []string) string {
	on := "false"
	if len(conditions) > 0 {
		on = allOf(each(conditions, parenthesized))
	}
	return "merge into " + target + "\nusing " + from + " as " + source + "\non " + on
}

func updateMatched(assignments []string) string {
	return "\nwhen matched then update set\n  " + strings.Join(assignments, ",\n  ")
}

func insertUnmatched(columns, values []string) string {
	return "\nwhen not matched then insert (" + commas(columns) + ")\n  values (" + commas(values) + ")"
}

func fromSource(columns []string) []string {
	return each(columns, func(column string) string { return source + "." + column })
}

// upsert merges the staged rows into target.
func (b *builder) upsert(target string, conditions []string) string {
	columns := b.columns()
	return mergeInto(target, b.out.Staging, conditions) +
		updateMatched(assign(b.updatedColumns(), source)) + insertUnmatched(columns, fromSource(columns))
}

// and returns the extra condition of a MERGE clause that a config holds; "" if it is unset.
func (b *builder) and(key string) string {
	if !b.enabled(key) {
		return ""
	}
	return " and " + parenthesized(b.text(key))
}
