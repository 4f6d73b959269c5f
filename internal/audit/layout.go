package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// layout says which of a table's columns are compared, and how its rows belong to partitions.
type layout struct {
	// table is the relation of the stored rows, and filter a condition that it may insist on.
	table, filter string
	described     *warehouse.Table
	compared      []column
	// gained are the columns that only the SELECT has, and lost those that only the table has.
	gained, lost []string
	// keepsLost is set where the model lets such a column stay.
	keepsLost bool
	// time is the partition column. It is nil where there is none that holds time, so that rows are found by key.
	time *warehouse.TimeColumn

	// keys are the parts of the unique_key. Identifies is set where they can tell a partition's rows apart.
	keys       []string
	identifies bool
	// A later write replaces the rows that have one of its keys, or that lie in a period that it writes to.
	replacesKeys, replacesPeriods bool
	// keysMove is set where it can thus take a row out of another window.
	keysMove bool
	// narrowed is set where predicates may hide that row from it.
	narrowed bool
	// dropsStrays is set where a write leaves out the rows outside its window.
	dropsStrays bool
}

func (a *auditor) readLayout(ctx context.Context) (err error) {
	parts := usable(a.audited)
	newest := parts[len(parts)-1]
	l := &a.layout
	if l.described, err = a.State.Table(ctx, a.model.Node); err != nil {
		return err
	}
	l.table = a.spec.SQL(a.Graph.Project.RelationOf(a.model.Node))
	if l.described == nil {
		l.described, l.table = newest.columns, "("+warehouse.NoRowsOf(newest.query)+") no_table"
	} else if newest.match.Filter != "" {
		l.table, l.filter = measure.Aliased(l.table, newest.match), newest.match.Filter
	}
	a.matchColumns(byShape(parts), newest.config)
	if column := a.State.TimeColumn(a.model.Partitioned, l.described); column.IsTime() {
		l.time = column
	}
	a.readKeys(newest)

	needed := slices.Clone(l.keys)
	if l.time != nil {
		needed = append(needed, l.time.Name)
	}
	for _, name := range needed {
		if slices.ContainsFunc(slices.Concat(l.lost, l.gained), func(other string) bool { return isNamed(name, other) }) {
			return cannot("its rows are found by %s, which only one of the table and the SELECT has", name)
		}
	}
	if l.time == nil && !l.replacesKeys {
		return cannot("it has neither a partition column of a date or time type nor a key that its writes go by, " +
			"so its rows cannot be told from other partitions'; meta.dbtpart.column names a column")
	}
	if len(l.compared) == 0 {
		return cannot("the table and the SELECT have no column in common")
	}
	return nil
}

func isNamed(spelled, name string) bool { return strings.EqualFold(render.Unquoted(spelled), name) }

func (a *auditor) matchColumns(shapes [][]*part, config warehouse.Config) {
	l := &a.layout
	isStamp := func(column warehouse.Column) bool { return isNamed(a.model.Partitioned.RunAtColumn, column.Name) }
	for _, stored := range l.described.Columns {
		if isStamp(stored) || a.spec.IsField(stored) {
			continue
		}
		var selected []warehouse.Column
		for _, shape := range shapes {
			if found := shape[0].columns.Column(stored.Name); found != nil {
				selected = append(selected, *found)
			}
		}
		if selected == nil {
			l.lost = append(l.lost, stored.Name)
		} else {
			l.compared = append(l.compared, newColumn(a.spec, stored, selected))
		}
	}
	// A table that is partitioned by ingestion time keeps that field without a column.
	pseudo, _ := config["partition_by"].(map[string]any)
	for _, shape := range shapes {
		for _, selected := range shape[0].columns.Columns {
			isPseudo := pseudo["time_ingestion_partitioning"] == true && pseudo["field"] == selected.Name
			if l.described.Column(selected.Name) == nil && !isStamp(selected) && !isPseudo && !slices.Contains(l.gained, selected.Name) {
				l.gained = append(l.gained, selected.Name)
			}
		}
	}
	l.keepsLost = config["on_schema_change"] == "append_new_columns"
}

func (a *auditor) readKeys(p *part) {
	l := &a.layout
	effect := a.spec.Effect(p.config)
	l.keys = p.match.Keys
	l.replacesKeys = effect.MatchesKeys() && len(l.keys) > 0
	if !l.replacesKeys { // the key still tells rows apart, though the write does not go by it
		l.keys = render.MatchOf(a.spec, warehouse.Config{"incremental_strategy": warehouse.Merge, "unique_key": p.config["unique_key"]}).Keys
		l.keys = slices.DeleteFunc(l.keys, func(key string) bool { return l.described.Column(render.Unquoted(key)) == nil })
	}
	name := a.model.Partitioned.Column
	if l.time != nil {
		name = l.time.Name
	}
	isPartition := func(key string) bool { return isNamed(key, name) }
	l.identifies = slices.ContainsFunc(l.keys, func(key string) bool { return !isPartition(key) })
	l.keysMove = l.replacesKeys && (l.time == nil || !slices.ContainsFunc(l.keys, isPartition))
	l.replacesPeriods = effect == warehouse.ReplacesPartitions || effect == warehouse.ReplacesListed
	l.narrowed = p.match.Narrowed
	l.dropsStrays = a.model.Partitioned.Microbatch && a.spec.Writes.Strays == warehouse.StraysDropped
}

// storedRows returns the stored rows that meet a condition, which may be "", for a FROM clause.
func (l *layout) storedRows(condition string) string {
	conditions := slices.DeleteFunc([]string{condition, l.filter}, func(condition string) bool { return condition == "" })
	if len(conditions) == 0 {
		return l.table
	}
	return l.table + " where " + strings.Join(render.Each(conditions, render.Parenthesized), " and ")
}
