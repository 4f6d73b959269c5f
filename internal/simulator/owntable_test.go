package simulator

import (
	"slices"
	"strings"
)

// ownTableUse is what a model reads {{ this }} for.
type ownTableUse int

const (
	ignoresOwnTable ownTableUse = iota
	skipsKnownIDs
	highWaterMark
	runningTotal    // one row a partition
	runningBalances // one row a customer, which partitions share
)

func (d *design) drawOwnTable(r dice) {
	d.ownTable = pick(r, skipsKnownIDs, highWaterMark, runningTotal, runningBalances)
	d.column = pick(r, timestampColumn, timestampColumn, timestamptzColumn, textColumn, noColumn)
	d.strategy = pick(r, merge, deleteInsert)
	switch d.ownTable {
	case runningTotal:
		d.key = slotKey
		if d.column == noColumn {
			d.column = textColumn
		}
	case runningBalances:
		d.key = customerKey
	default:
		d.strategy = appends
		d.exactTimes = d.hasTimeColumn() && r.oneIn(2)
	}
}

// ownTableSQL wraps the SELECT of a partition's own rows.
func (d *design) ownTableSQL(rows string) string {
	var carried, filter string
	switch d.ownTable {
	case ignoresOwnTable:
		return rows
	case skipsKnownIDs:
		filter = " where id not in (select id from {{ this }})"
	case highWaterMark:
		filter = " where id > (select coalesce(max(id), -1) from {{ this }})"
	case runningTotal:
		carried = " + (select coalesce(max(t.amount), 0) from {{ this }} t)"
	case runningBalances:
		carried = " + coalesce((select t.amount from {{ this }} t where t.customer = fresh.customer), 0)"
	}
	incrementally := func(sql string) string {
		if sql == "" {
			return ""
		}
		return "{% if is_incremental() %}" + sql + "{% endif %}"
	}
	return "select slot, id, part, customer, amount" + incrementally(carried) + " as amount, branch from (" + rows + ") fresh" + incrementally(filter)
}

// before returns the table as a build in order has it when it comes to a partition.
func (d *design) before(h history, part int) []row {
	clear(h[part:])
	return d.inOrder(h)
}

// rowsAfter returns what a partition of facts should write after the earlier ones of a history.
// Ids grow with time, so neither filter on them drops a row of a build in order.
func (d *design) rowsAfter(h history, events []event, part int, incremental bool) []row {
	rows := d.rowsOf(events, part, incremental)
	if d.ownTable != runningTotal && d.ownTable != runningBalances {
		return rows
	}
	earlier := d.before(h, part)
	for i, r := range rows {
		carried := 0
		for _, e := range earlier {
			if d.ownTable == runningTotal || e.customer == r.customer {
				carried = max(carried, e.cents)
			}
		}
		rows[i].cents += carried
	}
	return rows
}

// mayRefuseOwnTable holds for a write out of order whose refusal names a way forward.
func (s *simulation) mayRefuseOwnTable(part int, message string) bool {
	mayBeBuilt := func(b build) bool { return b.written || b.unsure }
	switch {
	case s.ownTable == ignoresOwnTable:
		return false
	case strings.Contains(message, "--start"):
		return slices.ContainsFunc(s.builds[facts][part+1:], mayBeBuilt)
	case s.hasTimeColumn() && !s.sharesKeys():
		return false // the table can be shown as it was before the partition
	}
	return strings.Contains(message, "--full-refresh") && slices.ContainsFunc(s.builds[facts][part:], mayBeBuilt)
}
