package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// comparison is one statement of the second pass.
type comparison struct {
	// targets are the audited partitions whose stored rows are compared.
	targets []*part
	// elsewhere are other windows, in which only the rows of audited writers count. Timeless adds the rows without a time.
	elsewhere []partition.Window
	timeless  bool
	// writers are all the partitions whose SELECT has a say in those rows, ascending.
	writers []*part
	// trusted are later windows whose stored keys stand in for their SELECTs'.
	trusted []partition.Window
}

// maxRowsCompared bounds how many rows one statement sorts, unless a single partition has more.
const maxRowsCompared = 500_000

// compare is the second pass: it compares the rows of the suspect windows.
func (a *auditor) compare(ctx context.Context, suspects []int64) error {
	if a.findsSharersBySelect() {
		if err := a.prepare(ctx, a.built); err != nil {
			return err
		}
	}
	work := func(ctx context.Context, ids []int64) error {
		found, err := a.differences(ctx, a.comparisonOf(ids), suspects)
		a.mutex.Lock()
		defer a.mutex.Unlock()
		for p, difference := range found {
			p.found.add(difference)
		}
		return err
	}
	// Other comparisons are still reading each part's problem.
	problems := map[*part]error{}
	err := inGroups(ctx, a, a.batchesOf(suspects), work, func(id int64, err error) {
		blamed := a.writers[id]
		if p := find(a.audited, id); p != nil {
			blamed = []*part{p}
		}
		for _, p := range blamed {
			problems[p] = err
		}
	})
	for _, p := range usable(a.audited) {
		p.problem = problems[p]
	}
	return err
}

func (a *auditor) batchesOf(ids []int64) (batches [][]int64) {
	// Each batch would recompute all the later partitions again.
	if a.findsSharersBySelect() && sizeOf(a.built) <= maxSelectBytes {
		return [][]int64{ids}
	}
	var rows int64
	for _, id := range ids {
		own := a.stored[id].rows
		for _, p := range a.writers[id] {
			own = max(own, p.gives[id].rows)
		}
		if len(batches) == 0 || len(batches[len(batches)-1]) == maxGroup || rows+own > maxRowsCompared {
			batches = append(batches, nil)
			rows = 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], id)
		rows += own
	}
	return batches
}

func (a *auditor) comparisonOf(ids []int64) (c comparison) {
	for _, id := range ids {
		c.writers = append(c.writers, a.writers[id]...)
		switch p := find(a.audited, id); {
		case p != nil:
			c.targets = append(c.targets, p)
		case id == noWindow:
			c.timeless = true
		default:
			c.elsewhere = append(c.elsewhere, a.windowAt(id))
		}
	}
	c.writers = union(c.writers, c.targets)
	c.elsewhere = partition.Merge(c.elsewhere, 0)
	return c
}

// differences makes a comparison, and returns what it finds of each audited partition.
func (a *auditor) differences(ctx context.Context, c comparison, suspects []int64) (map[*part]difference, error) {
	err := a.checkWriters(c.writers)
	if err == nil && a.keysMove {
		err = a.addSharers(ctx, &c, suspects)
	}
	if err != nil {
		return nil, err
	}
	rows, err := a.rows(ctx, c.writers[0].setup, a.differencesQuery(c))
	found := map[*part]difference{}
	for _, row := range rows {
		owners := a.audited
		if a.time == nil { // the other writers' rows are there too
			owners = c.targets
		}
		if p := find(owners, row.At(0).Int()); p != nil {
			found[p] = a.differenceOf(row)
		}
	}
	return found, err
}

// checkWriters returns what keeps the SELECTs of some partitions from one statement, or nil.
func (a *auditor) checkWriters(writers []*part) error {
	for _, p := range writers {
		if p.problem != nil {
			outcome := "failed"
			if errors.As(p.problem, new(obstacle)) {
				outcome = "cannot be recomputed"
			}
			return cannot("it may share rows with %s, which %s: %v", a.name(p), outcome, p.problem)
		}
		if !slices.Equal(p.setup, writers[0].setup) {
			return cannot("it shares rows with partitions whose sql_header or pre-hook is not the same")
		}
	}
	if len(writers) > 1 && sizeOf(writers) > maxSelectBytes {
		return cannot("it shares rows with more partitions than one statement can hold")
	}
	return nil
}
