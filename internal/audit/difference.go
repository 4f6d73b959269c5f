package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/markdown"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// changes are the ways in which a row can differ, in the order of the query's columns.
var changes = []Change{Added, Removed, Changed}

const (
	// maxExamples is how many rows are named for each of them.
	maxExamples = 3
	// exampleColumns is how many columns name a row that has no key.
	exampleColumns = 3
)

// difference is how a partition's stored rows differ from its recomputed ones.
type difference struct {
	rows     [3]int64 // by changes
	columns  []string
	examples []Example
}

func (d *difference) any() bool { return d.rows != [3]int64{} }

func (d *difference) count(change Change) int64 { return d.rows[slices.Index(changes, change)] }

func (d *difference) add(other difference) {
	for i, rows := range other.rows {
		d.rows[i] += rows
	}
	for _, name := range other.columns {
		if !slices.Contains(d.columns, name) {
			d.columns = append(d.columns, name)
		}
	}
	d.examples = append(d.examples, other.examples...)
	d.examples = d.examples[:min(len(d.examples), len(changes)*maxExamples)]
}

// summarize ends a query whose last step has the rows that only one side has.
func (a *auditor) summarize(query *chain, names rowNames) string {
	a.classify(query, names)
	// A row belongs to the audited window that holds it, or else to the partition that wrote it.
	query.then("owned_rows", []string{query.last + ".*", fmt.Sprintf("case when place = %d then writer else place end as owner_id", noWindow)}, "")
	items := []string{
		"owned_rows.*",
		rowNumber([]string{"owner_id", "change_kind"}, []string{"label"}) + " as example_number",
		"sum(is_keyless * (2 * is_fresh - 1)) " + over([]string{"owner_id"}) + " as surplus",
	}
	for i, c := range a.compared {
		value := textName(i)
		if c.tolerance > 0 {
			value = rounded(doubleName(i), c.tolerance*10)
		}
		items = append(items, fmt.Sprintf("case when is_keyless = 1 then %s end as h%d", a.spec.Values.Digest([]string{value}), i))
	}
	// The recomputed row of a changed pair stands for both.
	query.then("listed_rows", items, "where owner_id is not null and (change_kind <> 2 or is_fresh = 1)")

	items = []string{"owner_id"}
	for kind, change := range changes {
		items = append(items, fmt.Sprintf("count(case when change_kind = %d then 1 end) as %s_count", kind, change))
		for n := 1; n <= maxExamples; n++ {
			items = append(items, fmt.Sprintf("max(case when change_kind = %d and example_number = %d then label end) as %s_%[2]d", kind, n, change))
		}
	}
	for i := range a.compared {
		items = append(items, oneIf(a.columnDiffers(i))+fmt.Sprint(" as differs_", i))
	}
	return query.end(items, "group by owner_id")
}

// classify tells each row's index in changes, and for a changed one which columns differ.
func (a *auditor) classify(query *chain, names rowNames) {
	items := []string{query.last + ".*", a.label(names) + " as label"}
	if !a.identifies {
		query.then("classified_rows", append(items, "1 - is_fresh as change_kind", "1 as is_keyless"), "")
		return
	}
	byKey := over([]string{"place"}, names.keys)
	items = append(items,
		"case when count(*) "+byKey+" = 2 and max(key_rows) "+byKey+" = 1 then 2 else 1 - is_fresh end as change_kind",
		oneIf("max(key_rows) "+byKey+" > 1")+" as is_keyless")
	for i, c := range a.compared {
		items = append(items, oneIf(c.differsOver(textName(i), doubleName(i), byKey))+fmt.Sprint(" as d", i))
	}
	query.then("classified_rows", items, "")
}

// columnDiffers is the condition for a column to differ in a partition. Rows that no key pairs are compared as
// two bags of values. Where one bag is larger, the column differs if the smaller has a value that it lacks.
func (a *auditor) columnDiffers(i int) string {
	condition := fmt.Sprintf("(max(surplus) = 0 and sum(h%[1]d * (2 * is_fresh - 1)) <> 0) or "+
		"(max(surplus) <> 0 and count(distinct h%[1]d) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h%[1]d end))", i)
	if a.identifies {
		condition = fmt.Sprintf("max(case when change_kind = 2 then d%d end) = 1 or ", i) + condition
	}
	return condition
}

// label names a row by its key, or else by its first columns.
func (a *auditor) label(names rowNames) string {
	titles, values := render.Each(a.keys, render.Unquoted), names.keys
	if !a.identifies {
		titles, values = nil, names.texts[:min(len(names.texts), exampleColumns)]
		for _, c := range a.compared[:len(values)] {
			titles = append(titles, c.Name)
		}
	}
	parts := make([]string, len(values))
	for i, value := range values {
		// The report shows far less, so that a secret is masked before it is cut.
		parts[i] = a.spec.QuoteString(titles[i]+"=") + " || coalesce(substring(" + value + ", 1, 4000), 'NULL')"
	}
	return strings.Join(parts, " || ', ' || ")
}

// differenceOf reads a row of the query.
func (a *auditor) differenceOf(row conn.Row) (d difference) {
	at := 1
	for kind, change := range changes {
		d.rows[kind] = row.At(at).Int()
		for n := 1; n <= maxExamples; n++ {
			if label := row.At(at + n); !label.Null {
				d.examples = append(d.examples, Example{change, markdown.Clip(manifest.Scrub(label.Text), 200)})
			}
		}
		at += 1 + maxExamples
	}
	for i, c := range a.compared {
		if row.At(at+i).Int() > 0 {
			d.columns = append(d.columns, c.Name)
		}
	}
	return d
}
