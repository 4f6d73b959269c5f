package audit

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// tally sums up some rows, whatever their order.
type tally struct {
	rows int64
	// digest is the sum of their hashes, as far as it fits.
	digest uint64
	// unsure is set where the digest does not stand for their values.
	unsure bool
}

func (t tally) plus(other tally) tally {
	return tally{t.rows + other.rows, t.digest + other.digest, t.unsure || other.unsure}
}

func (t tally) equals(other tally) bool { return t == other && !t.unsure }

// tallyItems sums up rows that have the items of hashed.
func (a *auditor) tallyItems() string {
	digest := a.spec.Values.Digest(numbered("v", len(a.compared)))
	return "count(*) as row_count, cast(sum(" + digest + ") as " + a.spec.Types.Text + ") as digest, max(is_altered) as is_altered"
}

// tallyOf reads the last three values of a row.
func tallyOf(row conn.Row) tally {
	row = row[max(0, len(row)-3):]
	whole, _, _ := strings.Cut(row.At(1).Text, ".")
	sum, isNumber := new(big.Int).SetString(whole, 10)
	if !isNumber {
		return tally{rows: row.At(0).Int(), unsure: true}
	}
	low := sum.And(sum, new(big.Int).SetUint64(1<<64-1))
	return tally{row.At(0).Int(), low.Uint64(), row.At(2).Int() > 0}
}

// hashed lists what the first pass takes of each row.
func (a *auditor) hashed(selected *warehouse.Table) string {
	var values, altered []string
	for _, c := range a.compared {
		values = append(values, c.hashable(selected))
		if condition := c.altered(selected); condition != "" {
			altered = append(altered, condition)
		}
	}
	isAltered := "0"
	if altered != nil {
		isAltered = oneIf(strings.Join(altered, " or "))
	}
	return render.Commas(append(named("v", values), isAltered+" as is_altered"))
}

// talliesByPeriod is a query for the tally of each writer's rows in each hour or day.
func (a *auditor) talliesByPeriod(writer string, selected *warehouse.Table, from string) string {
	return "select writer, " + a.spec.Types.Printed("period") + " as period_start, row_count, digest, is_altered from (\n" +
		"select writer, period, " + a.tallyItems() + " from (\n" +
		"select " + writer + " as writer, " + a.time.Period(a.timeOf(selected)) + " as period, " + a.hashed(selected) + "\nfrom " + from +
		"\n) hashed_rows group by writer, period\n) tallies"
}

// windowID returns the ID of the window that holds a printed period.
func (a *auditor) windowID(period conn.Value) int64 {
	window, isTime := a.time.PartitionOf(period.Text)
	switch {
	case !isTime:
		return noWindow
	case a.time.Type != warehouse.Zoned && a.comesTwice(window): // without a zone, the first one's bounds hold no rows
		return window.End.Unix()
	}
	return window.Start.Unix()
}

// screen tallies what the SELECT of each part gives, unless that is known.
func (a *auditor) screen(ctx context.Context, parts []*part) error {
	parts = where(usable(parts), func(p *part) bool { return p.gives == nil })
	work := a.screenByTime
	if a.time == nil {
		work = a.screenByKey
	}
	return inGroups(ctx, a, a.groupsOf(parts), work, func(p *part, err error) { p.problem = err })
}

func (a *auditor) screenByTime(ctx context.Context, group []*part) error {
	rows, err := a.rows(ctx, group[0].setup, a.talliesByPeriod(writerColumn, group[0].columns, a.tagged(group)))
	if err != nil {
		return err
	}
	for _, p := range group {
		p.gives = map[int64]tally{}
	}
	for _, row := range rows {
		if p := find(group, row.At(0).Int()); p != nil {
			id := a.windowID(row.At(1))
			p.gives[id] = p.gives[id].plus(tallyOf(row))
		}
	}
	return nil
}

// screenByKey takes the stored rows that have one of a partition's keys for those of its window.
func (a *auditor) screenByKey(ctx context.Context, group []*part) error {
	selected := group[0].columns
	keys := numbered("k", len(a.keys))
	items := func(selected *warehouse.Table) string {
		return render.Commas(append(named("k", a.keyTexts(selected)), a.hashed(selected)))
	}
	query := fmt.Sprintf(`with fresh_rows as (select %s as writer, %s from %s)
select writer, 1 as is_fresh, %[4]s from fresh_rows group by writer
union all select writer, 0 as is_fresh, %[4]s from (select %s from %s) stored_rows
join (select distinct writer, %s from fresh_rows) fresh_keys on %s group by writer`,
		writerColumn, items(selected), a.tagged(group), a.tallyItems(), items(nil), a.storedRows(""),
		render.Commas(keys), render.AllOf(render.MatchKeys(keys, "stored_rows", "=", "fresh_keys")))
	rows, err := a.rows(ctx, group[0].setup, query)
	if err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, p := range group {
		p.gives = map[int64]tally{}
	}
	for _, row := range rows {
		switch p := find(group, row.At(0).Int()); {
		case p == nil:
		case row.At(1).Int() == 1:
			p.gives[p.id()] = tallyOf(row)
		default:
			a.stored[p.id()] = tallyOf(row)
		}
	}
	return nil
}

// maxSpans bounds the conditions on the partition column. A spot check stays below it, and so reads only its windows.
const maxSpans = 200

// scan tallies the stored rows of some windows, in one query.
func (a *auditor) scan(ctx context.Context, setup []string, windows []partition.Window) error {
	if len(windows) == 0 || a.time == nil {
		return nil
	}
	within := a.time.WithinAny(partition.Bridge(slices.Clone(windows), maxSpans))
	rows, err := a.rows(ctx, setup, a.talliesByPeriod("0", nil, a.storedRows(within)))
	found := map[int64]tally{}
	for _, row := range rows {
		id := a.windowID(row.At(1))
		found[id] = found[id].plus(tallyOf(row))
	}
	for _, window := range windows {
		a.stored[window.Start.Unix()] = found[window.Start.Unix()]
	}
	return err
}
