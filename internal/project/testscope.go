package project

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// table is what a model's tests know of how its rows are written.
type table struct {
	*Model
	scope.Narrower
	stampColumn, partitionColumn scope.Column
	unscoped                     string // why no run of it has a scope

	// usual holds for the example, which follows from the manifest alone.
	example partition.Window
	usual   rowFilters

	mutex   sync.Mutex
	byShape map[string]rowFilters
	last    struct {
		request    string
		rowFilters rowFilters
	}
}

// rowFilters are the two ways to tell a run's rows. Each is nil, with a reason, where it is not certain.
type rowFilters struct {
	stamp            *scope.Stamp
	bound            *scope.Bound
	noStamp, noBound string
}

func noFilters(why string) rowFilters { return rowFilters{noStamp: why, noBound: why} }

func (m rowFilters) why() string {
	return strings.Join(slices.Compact([]string{m.noStamp, m.noBound}), ", and ")
}

// common keeps what two writes agree on.
func (m rowFilters) common(other rowFilters) rowFilters {
	const differs = "its SQL differs too much between partitions"
	if m.stamp != nil && (other.stamp == nil || *m.stamp != *other.stamp) {
		m.stamp, m.noStamp = nil, cmp.Or(other.noStamp, differs)
	}
	if m.bound != nil && (other.bound == nil || *m.bound != *other.bound) {
		m.bound, m.noBound = nil, cmp.Or(other.noBound, differs)
	}
	return m
}

func newTable(m *Model) *table {
	p := m.project
	narrower, known := scope.For(p.Warehouse)
	t := &table{Model: m, Narrower: narrower, example: m.Partitioned.At(p.StartedAt), byShape: map[string]rowFilters{}}
	t.stampColumn = t.Column(m.Partitioned.RunAtColumn)
	if column := m.Partitioned.Column; column != "" && !strings.ContainsAny(column, "(:") { // event_time may be an expression
		t.partitionColumn = t.Column(column)
	}
	switch {
	case !known:
		t.unscoped = "dbtpart does not write SQL for the " + p.Adapter + " adapter"
	case m.Materialized != "incremental" || m.Config.Get("full_refresh").Bool():
		t.unscoped = "each run rebuilds it"
	case p.customWrite != nil:
		t.unscoped = "the macro " + p.customWrite.Name + " changes how dbt writes it"
	}
	t.usual = t.filtersOf(Written{Windows: []partition.Window{t.example}})
	return t
}

// scopeOf returns the conditions for what was written. Moment spells the run's start, or returns "".
func (t *table) scopeOf(written Written, moment func(*scope.Stamp) string) (rows scope.Scope) {
	if written.FirstRun {
		return rows
	}
	found := t.filtersOf(written)
	if found.stamp != nil {
		if since := moment(found.stamp); since != "" {
			rows.Stamp = found.stamp.Since(since)
		}
	}
	if found.bound != nil && len(written.Windows) > 0 {
		rows.Window = t.Within(found.bound, written.Windows)
	}
	return rows
}

// filtersOf returns what holds for each of the windows, any of which may take its own branch of the model.
// With FirstRun, it is what holds if they create the table.
func (t *table) filtersOf(written Written) rowFilters {
	if t.unscoped != "" {
		return noFilters(t.unscoped)
	}
	windows, reach := written.Windows, t.Partitioned.Reach
	if len(windows) == 0 || !reach.Batch && !t.project.Rewriter.ReadsPartition(reach) {
		windows = []partition.Window{t.example}
	}
	stamp, column := t.stored(t.stampColumn, written), t.stored(t.partitionColumn, written)
	request := []byte(stamp.key() + column.key() + map[bool]string{true: "first"}[written.FirstRun])
	facts := string(request)
	for _, span := range partition.Merge(windows, 0) {
		request = span.End.AppendFormat(span.Start.AppendFormat(request, time.RFC3339), time.RFC3339)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.last.request == string(request) { // all of a model's tests ask the same
		return t.last.rowFilters
	}
	var all rowFilters
	for i, window := range windows {
		found := t.filtersAt(window, written.FirstRun, facts, stamp, column)
		if i == 0 {
			all = found
		}
		all = all.common(found)
		if all.stamp == nil && all.bound == nil {
			break
		}
	}
	t.last.request, t.last.rowFilters = string(request), all
	return all
}

func (t *table) filtersAt(window partition.Window, firstRun bool, facts string, stamp, column storedColumn) rowFilters {
	evaluated, err := t.sql.Partition(window, firstRun)
	if err != nil {
		return noFilters("only dbt can make its SQL")
	}
	pre, preErr := evaluated.Hooks(false)
	post, postErr := evaluated.Hooks(true)
	if preErr != nil || postErr != nil {
		return noFilters("only dbt can make its hooks")
	}
	header, _ := evaluated.Config["sql_header"].(string)
	w := write{Partition: evaluated, query: evaluated.StartedAt(scope.StartedAt), window: window, firstRun: firstRun, statements: []string{header}}
	for _, hook := range slices.Concat(pre, post) {
		w.statements = append(w.statements, hook.SQL)
	}
	// Partitions that differ only in their digits are read once.
	shape := facts + strings.Map(func(c rune) rune {
		if '0' <= c && c <= '9' {
			return -1
		}
		return c
	}, w.query+strings.Join(w.statements, ";"))
	found, known := t.byShape[shape]
	if !known {
		found = t.read(w, stamp, column)
		t.byShape[shape] = found
	}
	return found
}

// write is one partition's SQL.
type write struct {
	*rewrite.Partition
	query      string   // the SELECT, for scope.StartedAt
	statements []string // the header and the hooks
	window     partition.Window
	firstRun   bool
}

var setsZone = regexp.MustCompile(`(?is)\bset(_config)?\b.*\btime ?zone\b`)

func (t *table) read(w write, stamp, column storedColumn) (found rowFilters) {
	switch {
	case t.project.Warehouse.Effect(w.Config) == warehouse.Undeclared || w.Config["merge_clauses"] != nil:
		return noFilters("it has its own way to write rows")
	case slices.ContainsFunc(w.statements, func(sql string) bool { return t.Changes(sql, t.Identifier) }):
		return noFilters("a hook writes to it")
	}
	movesZone := slices.ContainsFunc(w.statements, setsZone.MatchString)
	found.stamp, found.noStamp = t.ReadStamp(w.query, t.stampColumn, stamp.dataType)
	switch name := t.stampColumn.SQL; {
	case found.stamp == nil:
	case stamp.missing:
		found.stamp, found.noStamp = nil, "its table lacks "+name
	case !t.updates(t.stampColumn):
		found.stamp, found.noStamp = nil, "its merge does not update "+name
	case movesZone && found.stamp.FollowsSession():
		found.stamp, found.noStamp = nil, "it writes "+name+" in another time zone than its tests have"
	}
	found.bound, found.noBound = t.readBound(w, column)
	if found.bound != nil && movesZone && found.bound.Declared {
		found.bound, found.noBound = nil, "it writes in another time zone than its tests have"
	}
	return found
}

func (t *table) readBound(w write, column storedColumn) (bound *scope.Bound, why string) {
	model, strays := t.Partitioned, t.project.Warehouse.Writes.Strays
	name := t.partitionColumn.SQL
	switch {
	case model.Writes == nil && !model.Microbatch:
		return nil, "meta.dbtpart.writes does not bound what it writes"
	case name == "":
		return nil, "it has no meta.dbtpart.column"
	case column.missing || t.Config.Get("partition_by.time_ingestion_partitioning").Bool():
		return nil, "its table lacks " + name
	case !t.updates(t.partitionColumn):
		return nil, "its merge does not update " + name
	case w.firstRun && model.Writes != nil && model.Reach.Incremental:
		return nil, "its first run may write anywhere"
	case model.Writes != nil:
		bound = &scope.Bound{Column: t.partitionColumn, Margin: *model.Writes, Declared: true, Spelling: t.spelling()}
	case !w.firstRun && (strays == warehouse.StraysDropped || strays == warehouse.StraysRejected) && strings.EqualFold(model.Column, t.EventTime()):
		bound = &scope.Bound{Column: t.partitionColumn} // the write keeps a batch's rows within its window
	default:
		bound = t.ReadBound(w.query, t.partitionColumn, w.window)
		if bound == nil {
			return nil, "its " + name + " does not plainly come from a filtered input (meta.dbtpart.writes can bound it)"
		}
	}
	bound.Calendar, bound.Type = model.Calendar, cmp.Or(column.dataType, t.TypeOf(w.query, t.partitionColumn))
	if !t.Comparable(bound) {
		return nil, "its " + name + " is not known to be a date or a timestamp"
	}
	return bound, ""
}

func (t *table) spelling() (layout string) {
	if t.Partitioned.Microbatch {
		return time.DateTime
	}
	for _, binding := range slices.Concat(t.Partitioned.Vars, t.Partitioned.Env) {
		layout = cmp.Or(layout, scope.Spelling(binding.Format.Spell(t.example)))
	}
	return layout
}

// updates reports whether a row that a merge matches gets the SELECT's value in a column.
func (t *table) updates(column scope.Column) bool {
	isColumn := func(name string) bool { return strings.EqualFold(t.Column(name).Name, column.Name) }
	listed := func(key string) bool { return slices.ContainsFunc(manifest.Strings(t.Config.Get(key)), isColumn) }
	for name := range t.Config.Get("merge_update_set_expressions").Map() {
		if isColumn(name) {
			return false
		}
	}
	all := len(t.Config.Get("merge_update_columns").Array()) == 0
	return listed("unique_key") || (all || listed("merge_update_columns")) && !listed("merge_exclude_columns")
}

// storedColumn is what is known of a column in the table itself.
type storedColumn struct {
	dataType string
	missing  bool
}

func (c storedColumn) key() string {
	return c.dataType + map[bool]string{true: "-", false: "+"}[c.missing]
}

// stored asks the connection, and then what dbt enforces or last saw. A data_type that is only documentation may be wrong.
func (t *table) stored(column scope.Column, written Written) (stored storedColumn) {
	is := func(name string) bool { return strings.EqualFold(name, column.Name) }
	if written.Columns != nil {
		i := slices.IndexFunc(written.Columns, is)
		// Of two columns with one name, a warehouse may rename the second, which may be the one that the SELECT seems to give.
		stored.missing = i < 0 || slices.ContainsFunc(written.Columns, func(name string) bool { return strings.EqualFold(name, column.Name+"_1") })
		if i >= 0 && i < len(written.Types) {
			stored.dataType = written.Types[i]
			return stored
		}
	}
	if by := t.Config.Get("partition_by"); t.project.Warehouse.Writes.PartitionByHasType && is(by.Get("field").Str) {
		stored.dataType = cmp.Or(by.Get("data_type").Str, "date")
	}
	if t.Config.Get("contract.enforced").Bool() {
		for name, declared := range t.Field("columns").All() {
			if is(name.Str) {
				stored.dataType = cmp.Or(stored.dataType, declared.Get("data_type").Str)
			}
		}
	}
	if catalogued := t.project.Catalog().Table(t.Database, t.Schema, t.Identifier); catalogued != nil && stored.dataType == "" {
		if i := slices.IndexFunc(catalogued.Columns, func(c warehouse.Column) bool { return is(c.Name) }); i >= 0 {
			stored.dataType = catalogued.Columns[i].Type
		}
	}
	return stored
}
