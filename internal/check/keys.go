package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// writeKey is what a write finds the old rows by.
type writeKey struct {
	config  string
	effect  warehouse.Effect
	columns []string
	// unit is the length of a physical partition, where the config gives one.
	unit partition.Grain
}

func (s *checkedModel) writeKey(sql *modelSQL) writeKey {
	config := s.writeConfig(sql)
	if s.Materialized != "incremental" || config["full_refresh"] == true {
		return writeKey{}
	}
	key := writeKey{effect: s.project.Warehouse.Effect(config)}
	switch {
	case key.effect.MatchesKeys():
		key.config = "unique_key"
	case key.effect == warehouse.ReplacesPartitions:
		key.config = "partition_by"
	default:
		return key
	}
	switch value := config[key.config].(type) {
	case string:
		key.columns = []string{value}
	case []any:
		for _, column := range value {
			key.columns = append(key.columns, fmt.Sprint(column))
		}
	case map[string]any:
		key.columns = []string{fmt.Sprint(value["field"])}
		if value["range"] == nil {
			granularity, _ := value["granularity"].(string)
			key.unit, _ = partition.ParseGrain(strings.ToLower(cmp.Or(granularity, "day")))
		}
	}
	return key
}

// keyPart is a column of a key, or an expression of one.
type keyPart struct {
	*lineage.Term
	origin *lineage.Origin // nil if it is not known
}

// keyParts returns nil if some part cannot be read.
func (w *windowed) keyParts(columns []string) (parts []keyPart) {
	for _, column := range columns {
		q := w.model.Parse(column)
		for _, part := range q.Split(lineage.Span{To: len(q.Tokens)}, ",") {
			t := q.Term(part, 0)
			if t == nil || t.Column == "" {
				return nil
			}
			found := w.Output(t.Column, w.BlockIn(-1))
			if found != nil {
				found.Term = found.Then(t.Steps...)
			}
			parts = append(parts, keyPart{t, found})
		}
	}
	return parts
}

// checkKeyGrain reports a key that several partitions share, where each brings only its own rows.
func (s *checkedModel) checkKeyGrain(w *windowed) {
	p, key := s.Partitioned, s.writeKey(w.sql)
	if p.Writes != nil || p.Reach.This || p.Microbatch && !key.effect.MatchesKeys() || s.altersMatch(w.sql) || !w.readsOwnWindow() {
		return
	}
	parts := w.keyParts(key.columns)
	var coarse *keyPart
	var unit partition.Grain
	for i, part := range parts {
		if part.origin == nil {
			return
		}
		own := cmp.Or(key.unit, w.unitOfKey(part))
		if lineage.IsLonger(own, p.Grain) {
			coarse, unit = &parts[i], own
		} else if own != "" || w.mayTellTime(part) {
			return
		}
	}
	if coarse == nil || !w.comesFromWindow(coarse.origin) {
		return
	}
	// Beside an ID, a coarse column does no harm unless the rows are totals.
	isGrouped := slices.ContainsFunc(coarse.origin.Path, func(h lineage.Hop) bool { return h.GroupBy.From < h.GroupBy.To })
	if len(parts) > 1 && key.effect.MatchesKeys() && !isGrouped {
		return
	}
	if coarse.Column == strings.ToLower(s.EventTime()) && slices.ContainsFunc(s.findings, func(f Finding) bool { return f.Rule == DateUnderHours }) {
		return
	}
	setting := "meta.dbtpart.grain"
	if p.Microbatch {
		setting = "batch_size"
	}
	fix := fmt.Sprintf("put a column that holds the %s in %s", p.Grain, key.config)
	if key.unit != "" {
		fix = "make the granularity of partition_by no longer than one " + string(p.Grain)
	}
	if unit != lineage.Quarter && (!p.Microbatch || unit != partition.Week) { // dbt has no weekly batches
		fix += fmt.Sprintf(", or set %s to %s", setting, unit)
	}
	s.report(CoarseKey, s.places.Config(s.Node, key.config),
		fmt.Sprintf("%s has %s, which is the same for a whole %s, and the SELECT reads one %s, so each partition replaces the rows of others",
			key.config, coarse.Column, unit, p.Grain), fix)
}

// altersMatch reports whether a config may keep the write from replacing a row that has its key.
func (s *checkedModel) altersMatch(sql *modelSQL) bool {
	for name, value := range s.writeConfig(sql) {
		isListOfColumns := name == "merge_update_columns" || name == "merge_exclude_columns"
		if warehouse.IsSet(value) && !isListOfColumns && (strings.HasSuffix(name, "predicates") || strings.HasPrefix(name, "merge_") || strings.Contains(name, "matched")) {
			return true
		}
	}
	return false
}

func (w *windowed) unitOfKey(part keyPart) partition.Grain {
	s, o := w.model, part.origin
	if unit := s.UnitAfter(o.Steps); unit != "" {
		return unit
	}
	if defined := s.Definition(o.Node, o.Column); defined != nil && s.UnitAfter(defined.Steps) != "" {
		return s.UnitAfter(defined.Steps)
	}
	if s.TimeType(cmp.Or(s.TypeOf(o), s.StoredType(s.Node, part.Column))) == warehouse.Date {
		return partition.Day
	}
	return ""
}

var timeInName = regexp.MustCompile(`hour|day|date|week|month|time|partition|period|batch|(^|_)(at|ts|dt|h|hh|hr|d|dd)($|_)`)

// mayTellTime reports whether a part of a key may differ between partitions.
func (w *windowed) mayTellTime(part keyPart) bool {
	o := part.origin
	return o.Column == "" || timeInName.MatchString(part.Column) || timeInName.MatchString(o.Column) ||
		part.Column == strings.ToLower(w.model.Partitioned.Column) || w.model.TimeType(w.model.TypeOf(o)).IsTime() ||
		slices.ContainsFunc(w.Filters, func(f *lineage.Filter) bool { return o.SameColumn(f.Origin) })
}

// readsOwnWindow reports whether no filter on the partition reaches outside it.
func (w *windowed) readsOwnWindow() bool {
	return !w.Unread && len(w.Filters) > 0 && !slices.ContainsFunc(w.Filters, func(f *lineage.Filter) bool {
		return f.Optional || !w.Always(f, isInside) && !w.Always(f, isEnd)
	})
}

// comesFromWindow reports whether a column's rows are only the window's. They may be more where the column
// only picks the groups that are then computed anew from a whole table.
func (w *windowed) comesFromWindow(o *lineage.Origin) bool {
	for _, h := range o.Path {
		if len(w.Split(h.From, ",")) > 1 {
			return false
		}
		for i := h.Items[0].From; i < h.Items[len(h.Items)-1].To; i++ {
			if w.At(i).Is("select") {
				return false
			}
		}
		for _, joined := range w.Split(h.From, "on", "using", "natural")[1:] {
			condition := w.Split(joined, "join")[0]
			for i := condition.From; i < condition.To; i++ {
				if h.Column == "" || w.Name(i) == h.Column {
					return false
				}
			}
		}
	}
	return slices.ContainsFunc(w.Filters, func(f *lineage.Filter) bool {
		isClosed := f.Operator == "=" || f.Operator == ">=" && len(w.beside(f, "<", "<=")) > 0
		return isClosed && o.Passes(f.Block) && f.At >= f.Block.Where.From && f.At < f.Block.Where.To
	})
}
