package run

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

func (w *warehouse) modelIn(models []string) string {
	names := make([]string, len(models))
	for i, model := range models {
		names[i] = w.QuoteString(model)
	}
	return "model in (" + strings.Join(names, ", ") + ")"
}

// timeColumns are the places of the times among ledgerColumns.
var timeColumns = [...]int{4, 5, 8, 9}

// readEntries returns a ledger's rows that meet a condition, oldest first.
func (w *warehouse) readEntries(ctx context.Context, session conn.Session, ledger render.Relation, condition string) ([]*entry, error) {
	columns := strings.Split(ledgerColumns, ", ")
	for _, i := range timeColumns {
		columns[i] = fmt.Sprintf(w.show, columns[i]) + " as " + columns[i]
	}
	rows, err := session.Query(ctx, "select "+strings.Join(columns, ", ")+" from "+ledger.SQL(w.adapter)+" where "+condition)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ledger %s: %w", ledger.SQL(w.adapter), err)
	}
	entries := make([]*entry, len(rows))
	for i, row := range rows {
		if version := number(row[0]); version != LedgerFormatVersion {
			return nil, fmt.Errorf("the ledger %s has rows of format version %d, and this dbtpart reads version %d; upgrade dbtpart", ledger.SQL(w.adapter), version, LedgerFormatVersion)
		}
		e := &entry{model: row[1], state: State(row[2]), grain: partition.Grain(row[3]), rows: -1, hash: row[7], tests: row[10], run: row[11], detail: row[12], strayed: isTrue(row[13])}
		if row[6] != "" {
			e.rows = number(row[6])
		}
		for n, t := range [...]*time.Time{&e.window.Start, &e.window.End, &e.started, &e.finished} {
			if *t, err = parseWall(row[timeColumns[n]]); err != nil {
				return nil, fmt.Errorf("the ledger %s has a row of %s with the time %q: %w", ledger.SQL(w.adapter), e.model, row[timeColumns[n]], err)
			}
		}
		entries[i] = e
	}
	// A table is created in the same instant as its first partition is written.
	slices.SortStableFunc(entries, func(a, b *entry) int {
		if order := a.finished.Compare(b.finished); order != 0 || (a.state == created) == (b.state == created) {
			return order
		} else if a.state == created {
			return -1
		}
		return 1
	})
	return entries, nil
}

// byLedger sorts items by the ledger of their model, and there by its table's name.
func byLedger[T any](project *project.Project, items iter.Seq[T], modelOf func(T) *manifest.Node) map[render.Relation]map[string]T {
	ledgers := map[render.Relation]map[string]T{}
	for item := range items {
		model := modelOf(item)
		ledger := ledgerOf(project.RelationOf(model))
		if ledgers[ledger] == nil {
			ledgers[ledger] = map[string]T{}
		}
		ledgers[ledger][model.Identifier] = item
	}
	return ledgers
}

// eachLedger calls read once for each ledger that exists, with the condition
// for the rows of its models that meet their own. Leases are left out.
func (s *session) eachLedger(ctx context.Context, conditions map[*manifest.Partitioned]string,
	read func(ledger render.Relation, models map[string]*manifest.Partitioned, condition string) error) error {
	for ledger, models := range byLedger(s.project, maps.Keys(conditions), func(model *manifest.Partitioned) *manifest.Node { return model.Node }) {
		sharing := map[string][]string{}
		for _, name := range slices.Sorted(maps.Keys(models)) {
			sharing[conditions[models[name]]] = append(sharing[conditions[models[name]]], name)
		}
		var terms []string
		for _, condition := range slices.Sorted(maps.Keys(sharing)) {
			terms = append(terms, "("+s.modelIn(sharing[condition])+" and ("+condition+"))")
		}
		table, err := s.table(ctx, ledger)
		if table != nil {
			err = read(ledger, models, "state not in ('leased', 'released') and ("+strings.Join(terms, " or ")+")")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readLedgers returns the rows of each model that meet its condition, oldest first.
func (s *session) readLedgers(ctx context.Context, conditions map[*manifest.Partitioned]string) (map[*manifest.Partitioned][]*entry, error) {
	found := map[*manifest.Partitioned][]*entry{}
	return found, s.eachLedger(ctx, conditions, func(ledger render.Relation, models map[string]*manifest.Partitioned, condition string) error {
		return s.with(ctx, false, func(session conn.Session) error {
			entries, err := s.readEntries(ctx, session, ledger, condition)
			for _, e := range entries {
				found[models[e.model]] = append(found[models[e.model]], e)
			}
			return err
		})
	})
}

// countEntries returns how many rows of each model meet its condition.
func (s *session) countEntries(ctx context.Context, conditions map[*manifest.Partitioned]string) (map[*manifest.Partitioned]int64, error) {
	counts := map[*manifest.Partitioned]int64{}
	return counts, s.eachLedger(ctx, conditions, func(ledger render.Relation, models map[string]*manifest.Partitioned, condition string) error {
		rows, err := s.query(ctx, "select model, count(*) as entry_count from "+ledger.SQL(s.adapter)+" where "+condition+" group by model")
		for _, row := range rows {
			counts[models[row[0]]] = number(row[1])
		}
		return err
	})
}

// isWrite is the condition for the rows that say that a partition was written.
const isWrite = "state in ('done', 'empty', 'open')"

// addWindows adds to each model's spans the windows of its rows that meet its condition.
func (s *session) addWindows(ctx context.Context, spans map[*manifest.Partitioned][]partition.Window, conditions map[*manifest.Partitioned]string) error {
	found, err := s.readLedgers(ctx, conditions)
	for model, entries := range found {
		for _, e := range entries {
			spans[model] = append(spans[model], e.window)
		}
	}
	return err
}
