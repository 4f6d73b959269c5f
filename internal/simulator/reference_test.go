package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// row is a row of a model's table. An aggregate has the least id, part and customer of its group.
type row struct {
	slot                              string
	id, part, customer, cents, branch int
}

func (r row) String() string {
	return fmt.Sprintf("{%s id=%d part=%d customer=%d cents=%d branch=%d}", r.slot, r.id, r.part, r.customer, r.cents, r.branch)
}

func sorted(rows []row) []row {
	return slices.SortedFunc(slices.Values(rows), func(a, b row) int {
		return cmp.Or(a.id-b.id, cmp.Compare(a.slot, b.slot), a.part-b.part, a.customer-b.customer, a.cents-b.cents, a.branch-b.branch)
	})
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !keep(one) })
}

// without removes one copy of each of some rows.
func without(rows, some []row) []row {
	rest := slices.Clone(rows)
	for _, r := range some {
		if i := slices.Index(rest, r); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

func (d *design) slotOf(e event) string {
	const tokyo = 9 * time.Hour
	const day = 24 * time.Hour
	switch {
	case d.column == noColumn:
		return "none"
	case d.column == textColumn && d.grain == "day":
		return e.at.Format(time.DateOnly)
	case d.fault == coarseKey:
		return e.at.Truncate(day).Format(time.DateTime)
	case d.fault == splitDays:
		return e.at.Add(tokyo).Truncate(day).Format(time.DateTime)
	case d.strays:
		return e.at.Add(-d.step() / 2).Format(time.DateTime)
	case d.exactTimes:
		return e.at.Format(time.DateTime)
	}
	return d.slotAt(e.part)
}

func (d *design) slotAt(part int) string { return d.start(part).Format(time.DateTime) }

// partitionOf returns the partition whose period a row of a table is about.
func (d *design) partitionOf(table string, r row) int {
	if table == facts || d.reader == copyReader {
		return r.part
	}
	start, _ := time.Parse(time.DateTime, r.slot) // a total's slot is always a timestamp
	return d.partitionAt(start)
}

// eventsOf returns the source's rows that a partition of facts reads.
func (d *design) eventsOf(events []event, part int) []event {
	return where(events, func(e event) bool { return e.part <= part && e.part >= part-d.lookback() })
}

// rowsOf returns what a partition of facts should write. For a faulty model that is the truth, whatever its SELECT gives.
func (d *design) rowsOf(events []event, part int, incremental bool) (rows []row) {
	for _, e := range d.eventsOf(events, part) {
		next := row{slot: d.slotOf(e), id: e.id, part: e.part, customer: e.customer, cents: e.cents}
		if d.branches && incremental {
			next.branch = 1
		}
		group := slices.IndexFunc(rows, func(r row) bool {
			return r.slot == next.slot && (d.groupsBySlot() || (d.groupsByCustomer() && r.customer == next.customer))
		})
		if group < 0 {
			rows = append(rows, next)
			continue
		}
		rows[group].cents += next.cents
		rows[group].customer = min(rows[group].customer, next.customer)
	}
	return rows
}

// keyOf names the rows that replace each other. Where the model's key cannot, a row stands for itself.
func (d *design) keyOf(r row) row {
	switch d.key {
	case slotKey:
		return row{slot: r.slot}
	case slotAndCustomerKey:
		return row{slot: r.slot, customer: r.customer}
	case customerKey:
		return row{customer: r.customer}
	}
	return row{id: r.id}
}

func (d *design) hasKey(rows []row, key row) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return d.keyOf(r) == key })
}

func (d *design) shareAKey(a, b []row) bool {
	return slices.ContainsFunc(a, func(r row) bool { return d.hasKey(b, d.keyOf(r)) })
}

// overlay writes newer rows over older ones, by key.
func (d *design) overlay(older, newer []row) []row {
	kept := where(older, func(r row) bool { return !d.hasKey(newer, d.keyOf(r)) })
	return sorted(append(kept, newer...))
}

// maxPartitions leaves room for the open partition after the last that is drawn.
const maxPartitions = 9

// history holds the rows that each partition last wrote. A broken call leaves several histories possible,
// until the table tells them apart.
type history [maxPartitions][]row

// inOrder returns the table that one build of the partitions, oldest first, would leave.
func (d *design) inOrder(h history) (table []row) {
	for _, rows := range h {
		table = d.overlay(table, rows)
	}
	return table
}

// differences compares a table with a history. An owed partition's keys may have any one version that was built.
// Where rows have left the source, they may have none: the version that replaced theirs has gone.
func (d *design) differences(h history, owed []int, table []row, rowsLeft bool) (missing, extra []row) {
	if d.fault != sound {
		// Rows that strayed may be there, but once.
		return without(slices.Concat(h[:]...), table), without(table, slices.Compact(slices.Clone(table)))
	}
	want := d.inOrder(h)
	for _, part := range owed {
		for _, r := range h[part] {
			hasKey := func(other row) bool { return d.keyOf(other) == d.keyOf(r) }
			stored := where(table, hasKey)
			isBuilt := func(rows []row) bool { return slices.Equal(where(rows, hasKey), stored) }
			if len(stored) > 0 && slices.ContainsFunc(h[:], isBuilt) {
				want = d.overlay(want, stored)
			}
			if len(stored) == 0 && rowsLeft {
				want = without(want, where(want, hasKey))
			}
		}
	}
	return without(want, table), without(table, want)
}

// readerInput returns the rows of facts that a partition of the reader reads.
func (d *design) readerInput(parent []row, part int) []row {
	first := part
	if d.reader == totalsReader {
		first -= d.readsBefore
	}
	return where(parent, func(r row) bool { return r.part >= first && r.part <= part })
}

// readerRows returns what a partition of the reader should hold, given the rows of facts.
func (d *design) readerRows(parent []row, part int) []row {
	input := d.readerInput(parent, part)
	if d.reader == copyReader {
		return input
	}
	total := row{slot: d.slotAt(part), id: len(input)}
	for _, r := range input {
		total.cents += r.cents
	}
	return []row{total}
}
