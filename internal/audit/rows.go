package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// chain is a query whose every step reads the one before.
type chain struct {
	steps []string
	last  string
}

func (c *chain) start(name, query string) {
	c.steps = append(c.steps, name+" as (\n"+query+"\n)")
	c.last = name
}

// then adds a step. Its clauses, which may be "", follow the FROM.
func (c *chain) then(name string, items []string, clauses string) {
	c.start(name, c.selecting(items, clauses))
}

func (c *chain) selecting(items []string, clauses string) string {
	return strings.TrimSpace("select " + strings.Join(items, ",\n  ") + "\nfrom " + c.last + " " + clauses)
}

func (c *chain) end(items []string, clauses string) string {
	return "with " + strings.Join(c.steps, ",\n") + "\n" + c.selecting(items, clauses)
}

func over(lists ...[]string) string {
	return "over (partition by " + render.Commas(slices.Concat(lists...)) + ")"
}

func rowNumber(partition, order []string) string {
	return "row_number() over (partition by " + render.Commas(partition) + " order by " + render.Commas(order) + ")"
}

// rowNames are the names under which the steps hand on a row's values.
type rowNames struct {
	// keys are the parts of the key, texts all the columns, and exact those of them that have no tolerance.
	keys, texts, exact []string
	// doubles are the others, as numbers.
	doubles []string
}

func textName(i int) string   { return fmt.Sprint("v", i) }
func doubleName(i int) string { return fmt.Sprint("f", i) }

func (a *auditor) rowNames() rowNames {
	names := rowNames{keys: numbered("k", len(a.keys))}
	for i, c := range a.compared {
		names.texts = append(names.texts, textName(i))
		if c.tolerance == 0 {
			names.exact = append(names.exact, textName(i))
		} else {
			names.doubles = append(names.doubles, doubleName(i))
		}
	}
	return names
}

// differencesQuery is the statement of a comparison. It gives a row for each partition that differs, for differenceOf.
func (a *auditor) differencesQuery(c comparison) string {
	var query chain
	names := a.rowNames()
	a.gatherRows(&query, c, names)
	a.dropReplaced(&query, names)
	a.weigh(&query, names)
	a.dropEqual(&query, names)
	a.dropNoise(&query, names)
	return a.summarize(&query, names)
}

// placeOf gives the ID of the target that holds a row, or noWindow for one elsewhere, or null for one that does not count.
func (a *auditor) placeOf(c comparison, selected *warehouse.Table) string {
	if a.time == nil {
		return fmt.Sprint(noWindow)
	}
	value := a.timeOf(selected)
	place := "case"
	for _, p := range c.targets {
		place += fmt.Sprintf(" when %s then %d", a.time.Comparison().Within(value, p.window), p.id())
	}
	for _, span := range c.elsewhere {
		place += fmt.Sprintf(" when %s then %d", a.time.Comparison().Within(value, span), noWindow)
	}
	if c.timeless {
		place += fmt.Sprintf(" when %s is null then %d", value, noWindow)
	}
	return place + " end"
}

// rowsOf selects what the second pass takes of each row.
func (a *auditor) rowsOf(isFresh int, writer, place string, selected *warehouse.Table, from string) string {
	items := []string{fmt.Sprint(isFresh, " as is_fresh"), writer + " as writer", place + " as place"}
	if a.replacesPeriods {
		items = append(items, a.time.Period(a.timeOf(selected))+" as period")
	}
	items = append(items, named("k", a.keyTexts(selected))...)
	for i, c := range a.compared {
		items = append(items, c.text(selected)+" as "+textName(i))
		if c.tolerance > 0 {
			items = append(items, c.double(selected)+" as "+doubleName(i))
		}
	}
	return "select " + render.Commas(items) + "\nfrom " + from
}

// gatherRows puts the recomputed rows and the stored ones in one relation.
func (a *auditor) gatherRows(query *chain, c comparison, names rowNames) {
	var fresh []string
	for _, shape := range byShape(c.writers) {
		fresh = append(fresh, a.rowsOf(1, writerColumn, a.placeOf(c, shape[0].columns), shape[0].columns, a.tagged(shape)))
	}
	query.start("fresh_rows", unionAll(fresh))

	null := "cast(null as " + a.spec.Types.Integer + ")"
	sides := []string{"select * from fresh_rows"}
	if a.time == nil {
		sides = append(sides, fmt.Sprintf("select stored_rows.* from (%s) stored_rows\nleft join (select distinct %s from fresh_rows) fresh_keys on %s\nwhere fresh_keys.k0 is not null or %s",
			a.rowsOf(0, null, a.placeOf(c, nil), nil, a.storedRows("")), render.Commas(names.keys),
			render.AllOf(render.MatchKeys(names.keys, "stored_rows", "=", "fresh_keys")),
			measure.HasNull(render.Each(names.keys, func(key string) string { return "stored_rows." + key }))))
	} else {
		sides = append(sides, a.rowsOf(0, null, a.placeOf(c, nil), nil, a.storedRows(a.scopeOf(c))))
	}
	if len(c.trusted) > 0 {
		writer := "case"
		for _, span := range c.trusted {
			writer += fmt.Sprintf(" when %s then %d", a.time.Within(span), span.Start.Unix())
		}
		sides = append(sides, a.rowsOf(1, writer+" end", null, nil, a.storedRows(a.time.WithinAny(c.trusted))))
	}
	query.start("all_rows", unionAll(sides))
}

// scopeOf is the condition for the stored rows of a comparison.
func (a *auditor) scopeOf(c comparison) string {
	var conditions []string
	if spans := partition.Merge(partition.Union(windowsOf(c.targets), c.elsewhere), 0); len(spans) > 0 {
		conditions = append(conditions, a.time.WithinAny(spans))
	}
	if c.timeless {
		conditions = append(conditions, a.time.SQL()+" is null")
	}
	return strings.Join(conditions, " or ")
}

// dropReplaced leaves out the recomputed rows that a later partition's write replaces, and those that do not count.
// A stored row takes the writer of its key.
func (a *auditor) dropReplaced(query *chain, names rowNames) {
	values := slices.Concat([]string{"is_fresh", "place"}, names.keys, names.texts, names.doubles)
	if !a.replacesKeys && !a.replacesPeriods {
		query.then("kept_rows", append(values, "writer"), "where place is not null")
		return
	}
	unit, neverReplaced := []string{"period"}, "period is null"
	if a.replacesKeys {
		unit, neverReplaced = names.keys, measure.HasNull(names.keys)
	}
	items := []string{"all_rows.*", "max(writer) " + over(unit) + " as last_writer"}
	stays := "is_fresh = 0 or " + neverReplaced + " or writer = last_writer"
	if a.narrowed && a.time != nil { // the row may have been out of the later write's sight, and then the table has both
		inPlace := over(unit, []string{"place"})
		items = append(items, "max(writer) "+inPlace+" as last_in_place", "min(is_fresh) "+inPlace+" as is_absent")
		stays += " or (writer = last_in_place and is_absent = 0)"
	}
	query.then("versions", items, "")
	writer := "case when is_fresh = 1 or " + neverReplaced + " then writer else last_writer end as writer"
	query.then("kept_rows", append(values, writer), "where place is not null and ("+stays+")")
}

// weigh finds most of the equal rows by sorting on one number, which is far quicker than on every column.
// Their balance is 0. The rows of a key share one, since together they tell whether it identifies a row.
func (a *auditor) weigh(query *chain, names rowNames) {
	digest := func(values []string) string { return a.spec.Values.Digest(append([]string{"place"}, values...)) }
	balance := "sum(2 * is_fresh - 1) " + over([]string{digest(names.texts)})
	if a.identifies {
		balance = "sum((2 * is_fresh - 1) * " + digest(names.texts) + ") " + over([]string{digest(names.keys)})
	}
	query.then("weighed_rows", []string{"kept_rows.*", balance + " as balance"}, "")
}

// dropEqual leaves out each row that the other side has too, copy for copy.
func (a *auditor) dropEqual(query *chain, names rowNames) {
	row := slices.Concat([]string{"place"}, names.keys, names.texts)
	keyRows := "0"
	if a.identifies {
		keyRows = "count(*) " + over([]string{"is_fresh", "place"}, names.keys)
	}
	query.then("copies", []string{
		"weighed_rows.*", rowNumber(append([]string{"is_fresh"}, row...), []string{"writer"}) + " as copy_number", keyRows + " as key_rows",
	}, "where balance <> 0")
	items := slices.Clone(row)
	for _, name := range append([]string{"is_fresh", "writer", "key_rows"}, names.doubles...) {
		items = append(items, "max(copies."+name+") as "+name)
	}
	query.then("unequal_rows", items, "group by "+render.Commas(row)+", copy_number having count(*) = 1")
}

// dropNoise pairs the rows that differ only in floats, in the order of those, and leaves out the pairs that are within tolerance.
func (a *auditor) dropNoise(query *chain, names rowNames) {
	if len(names.doubles) == 0 {
		return
	}
	rest := slices.Concat([]string{"place"}, names.keys, names.exact)
	var coarse, differs []string
	for i, c := range a.compared {
		if c.tolerance > 0 {
			// Noise in one column must not decide an order that the next should.
			coarse = append(coarse, rounded(doubleName(i), c.tolerance*1000))
			differs = append(differs, c.differsOver(textName(i), doubleName(i), over(rest, []string{"pair_number"})))
		}
	}
	query.then("ranked_rows", []string{
		"unequal_rows.*", rowNumber(append([]string{"is_fresh"}, rest...), slices.Concat(coarse, names.doubles)) + " as pair_number",
	}, "")
	isAlone := "count(*) " + over(rest, []string{"pair_number"}) + " = 1"
	query.then("pairs", []string{"ranked_rows.*", oneIf(isAlone+" or "+strings.Join(differs, " or ")) + " as is_different"}, "")
	query.then("different_rows", []string{"*"}, "where is_different = 1")
}
