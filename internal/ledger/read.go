package ledger

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Filter says which rows to take of each model.
type Filter map[*manifest.Partitioned]Where

// Where is a condition on one model's rows. Its zero value takes all of them.
type Where struct {
	// Windows takes the rows that touch one of them, and those that bear on every window.
	Windows []partition.Window
	// Since, After and Until bound the time at which a row was finished. Only After excludes its own time.
	Since, After, Until time.Time
	// Writes takes only the rows that say that a partition was written.
	Writes bool
	// LastRun takes the rows of the run that last wrote the model.
	LastRun bool
}

// MaxSpans keeps a condition that names windows short.
const MaxSpans = 16

const isWrite = "state in ('done', 'empty', 'open')"

func (s *Store) condition(model *manifest.Node, where Where) string {
	utc := s.spec.Types.UTC
	var terms []string
	if where.Writes {
		terms = append(terms, isWrite)
	}
	if !where.Since.IsZero() {
		terms = append(terms, "finished_at >= "+utc(where.Since))
	}
	if !where.After.IsZero() {
		terms = append(terms, "finished_at > "+utc(where.After))
	}
	if !where.Until.IsZero() {
		terms = append(terms, "finished_at <= "+utc(where.Until))
	}
	if where.LastRun {
		terms = append(terms, "run_id = (select run_id from "+s.spec.SQL(s.ledgerOf(model))+" where "+s.modelIn([]string{model.Identifier})+
			" and "+isWrite+" order by finished_at desc limit 1)")
	}
	if where.Windows == nil {
		return "(" + cmp.Or(strings.Join(terms, " and "), "1 = 1") + ")"
	}
	anyWindow := affectsAllWindows
	for _, span := range partition.Bridge(where.Windows, MaxSpans) {
		anyWindow += " or (window_end > " + utc(span.Start) + " and window_start < " + utc(span.End) + ")"
	}
	return strings.Join(append(terms, "("+anyWindow+")"), " and ")
}

func (s *Store) modelIn(models []string) string {
	names := make([]string, len(models))
	for i, model := range models {
		names[i] = s.spec.QuoteString(model)
	}
	return "model in (" + strings.Join(names, ", ") + ")"
}

// byName holds the models of one ledger, by the names of their tables.
type byName map[string]*manifest.Partitioned

func (models byName) names() []string { return slices.Sorted(maps.Keys(models)) }

func (s *Store) byLedger(models iter.Seq[*manifest.Partitioned]) map[warehouse.Relation]byName {
	ledgers := map[warehouse.Relation]byName{}
	for model := range models {
		ledger := s.ledgerOf(model.Node)
		if ledgers[ledger] == nil {
			ledgers[ledger] = byName{}
		}
		ledgers[ledger][model.Identifier] = model
	}
	return ledgers
}

// eachLedger calls read once for each ledger that exists, with the condition for the filter's rows in it. Leases are left out.
func (s *Store) eachLedger(ctx context.Context, filter Filter, read func(ledger warehouse.Relation, models byName, condition string) error) error {
	for ledger, models := range s.byLedger(maps.Keys(filter)) {
		sharing := map[string][]string{}
		for _, name := range models.names() {
			condition := s.condition(models[name].Node, filter[models[name]])
			sharing[condition] = append(sharing[condition], name)
		}
		var terms []string
		for _, condition := range slices.Sorted(maps.Keys(sharing)) {
			terms = append(terms, "("+s.modelIn(sharing[condition])+" and "+condition+")")
		}
		table, err := s.pool.Tables.Describe(ctx, ledger)
		if table != nil {
			err = read(ledger, models, "state not in ('leased', 'released') and ("+strings.Join(terms, " or ")+")")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Read returns the filter's rows of each model, oldest first.
func (s *Store) Read(ctx context.Context, filter Filter) (map[*manifest.Partitioned][]*Entry, error) {
	found := map[*manifest.Partitioned][]*Entry{}
	return found, s.eachLedger(ctx, filter, func(ledger warehouse.Relation, models byName, condition string) error {
		entries, err := s.readEntries(ctx, ledger, condition)
		for _, e := range entries {
			found[models[e.Model]] = append(found[models[e.Model]], e)
		}
		return err
	})
}

// Count returns the number of the filter's rows of each model.
func (s *Store) Count(ctx context.Context, filter Filter) (map[*manifest.Partitioned]int64, error) {
	counts := map[*manifest.Partitioned]int64{}
	return counts, s.eachLedger(ctx, filter, func(ledger warehouse.Relation, models byName, condition string) error {
		return s.pool.Query(ctx, func(row conn.Row) { counts[models[row.At(0).Text]] = row.At(1).Int() },
			"select model, count(*) as entry_count from "+s.spec.SQL(ledger)+" where "+condition+" group by model")
	})
}

// Spans holds some time of each model.
type Spans map[*manifest.Partitioned][]partition.Window

// AddWindows adds to spans the windows of the filter's rows.
func (s *Store) AddWindows(ctx context.Context, spans Spans, filter Filter) error {
	found, err := s.Read(ctx, filter)
	for model, entries := range found {
		for _, e := range entries {
			spans[model] = append(spans[model], e.Window)
		}
	}
	return err
}

// timeColumns are the places of the times in columnList.
var timeColumns = [...]int{4, 5, 8, 9}

// readEntries returns a ledger's rows that meet a condition, oldest first.
func (s *Store) readEntries(ctx context.Context, ledger warehouse.Relation, condition string) ([]*Entry, error) {
	columns, name := strings.Split(columnList, ", "), s.spec.SQL(ledger)
	for _, i := range timeColumns {
		columns[i] = s.spec.Types.Printed(columns[i]) + " as " + columns[i]
	}
	var entries []*Entry
	var damage error
	err := s.pool.Query(ctx, func(row conn.Row) {
		entry, err := entryOf(row)
		entries, damage = append(entries, entry), cmp.Or(damage, err)
	}, "select "+strings.Join(columns, ", ")+" from "+name+" where "+condition)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ledger %s: %w", name, err)
	}
	if damage != nil {
		return nil, fmt.Errorf("the ledger %s has %w", name, damage)
	}
	slices.SortStableFunc(entries, compareEntries)
	return entries, nil
}

func entryOf(row conn.Row) (e *Entry, err error) {
	if version := row[0].Int(); version != FormatVersion {
		return nil, fmt.Errorf("rows of format version %d, and this dbtpart reads version %d; upgrade dbtpart", version, FormatVersion)
	}
	e = &Entry{
		Model: row[1].Text, State: State(row[2].Text), Grain: partition.Grain(row[3].Text), Rows: -1, Hash: row[7].Text,
		Tests: State(row[10].Text), Run: row[11].Text, Detail: row[12].Text, Strayed: row[13].Bool(),
	}
	if !row[6].Null {
		e.Rows = row[6].Int()
	}
	for n, t := range [...]*time.Time{&e.Window.Start, &e.Window.End, &e.Started, &e.Finished} {
		if *t, err = row[timeColumns[n]].Time(); err != nil {
			return nil, fmt.Errorf("a row of %s with the time %q: %w", e.Model, row[timeColumns[n]].Text, err)
		}
	}
	return e, nil
}

// A table is created in the same instant as its first partition is written, and comes first.
func compareEntries(a, b *Entry) int {
	switch order := a.Finished.Compare(b.Finished); {
	case order != 0 || (a.State == Created) == (b.State == Created):
		return order
	case a.State == Created:
		return -1
	}
	return 1
}
