package audit

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// explain sets aside the differences that come from a trimmed input, and notes what the ledger tells of the others.
func (a *auditor) explain(ctx context.Context) error {
	vars := a.Graph.Project.Rewriter.StoredVars()
	for _, p := range differing(a.audited) {
		switch record := a.history.At(p.window); {
		case p.status.State == ledger.Missing:
			p.note = "it has not been built"
		case record.Written == nil:
		case record.WrittenWith() != vars:
			p.note = "it was built with other --vars"
		case a.hasOtherLogic(p):
			p.note = "earlier logic built it"
		}
	}
	losing := where(differing(a.audited), func(p *part) bool { return p.found.count(Removed)+p.found.count(Changed) > 0 })
	if len(losing) == 0 {
		return nil
	}
	inputs, err := a.readInputs(ctx, losing[len(losing)-1].window)
	if err != nil {
		return err
	}
	if len(inputs) == 0 {
		return a.findUnseenTrim(ctx, losing)
	}
	return a.findTrim(ctx, losing, inputs)
}

func (a *auditor) hasOtherLogic(p *part) bool {
	written := a.history.WrittenAt(p.window.Start)
	return written != nil && written.Hash != a.model.Fingerprint(p.window)
}

// input is a table that the model reads by time.
type input struct {
	project.TimedInput
	// oldest is its first time, and at most the end of what the last partition in question reads.
	oldest time.Time
}

func (a *auditor) readInputs(ctx context.Context, last partition.Window) (inputs []input, err error) {
	model := a.model.Partitioned
	for _, timed := range a.model.TimedInputs() {
		table, err := a.State.Table(ctx, timed.Node)
		if err != nil {
			return nil, err
		}
		if table == nil {
			continue
		}
		column := a.spec.TimeColumn(table, timed.Column, partition.Calendar{Grain: partition.Day, Zone: model.Zone})
		if !column.IsTime() {
			continue
		}
		from := a.spec.SQL(a.Graph.Project.RelationOf(timed.Node))
		oldest, err := a.oldest(ctx, column, model.Widen(last, timed.Margin).End, func(condition string) string { return from + " where " + condition })
		if isFatal(ctx, err) {
			return nil, err
		} else if err == nil { // a table behind a view may not be ours to read
			inputs = append(inputs, input{timed, oldest})
		}
	}
	return inputs, nil
}

// oldest returns the first value of a column before a time, or else that time.
func (a *auditor) oldest(ctx context.Context, column *warehouse.TimeColumn, end time.Time, rowsWhere func(string) string) (time.Time, error) {
	rows, err := a.rows(ctx, nil, "select "+column.Printed("min("+column.SQL()+")")+" as oldest from "+rowsWhere(column.SQL()+" < "+column.Comparison().Time(end)))
	if len(rows) == 0 {
		return end, err
	}
	return partition.Earliest(column.TimeOf(rows[0].At(0).Text), end), err
}

// findTrim goes by the same signs as the guard that would refuse to rebuild these partitions.
func (a *auditor) findTrim(ctx context.Context, losing []*part, inputs []input) (err error) {
	model := a.model.Partitioned
	var firstStored time.Time
	for _, p := range losing {
		late := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return !in.oldest.After(model.Widen(p.window, in.Margin).Start) })
		var then *ledger.Inputs
		if written := a.history.WrittenAt(p.window.Start); written != nil {
			then = written.Inputs()
		}
		// Under other logic, one input that starts late may just be a new one.
		if len(late) == 0 || (len(late) < len(inputs) && (then == nil || a.hasOtherLogic(p))) {
			continue
		}
		if then == nil && a.time != nil && firstStored.IsZero() {
			if firstStored, err = a.oldest(ctx, a.time, losing[len(losing)-1].window.End, a.storedRows); err != nil {
				return err
			}
		}
		for _, in := range late {
			oldest := partition.Earliest(in.oldest, model.Widen(p.window, in.Margin).End)
			var trimmed bool
			switch {
			case then != nil:
				trimmed = oldest.After(then.Late[in.Node.ID])
			case a.time == nil:
				trimmed = a.built[0].window.Start.Before(model.Floor(oldest))
			case strings.EqualFold(in.Column, a.time.Name):
				trimmed = firstStored.Before(oldest)
			default:
				trimmed = firstStored.Before(model.Floor(oldest))
			}
			if trimmed {
				p.problem = cannot("its input %s was trimmed, and has no rows before %s", in.Node.Label, in.oldest.In(model.Location()).Format(time.DateTime))
			}
		}
	}
	return nil
}

// findUnseenTrim is for inputs with no known time. The sign is that the partitions at the old end of the table
// come out empty. The first one after them may have lost only some of its rows.
func (a *auditor) findUnseenTrim(ctx context.Context, losing []*part) error {
	if a.time == nil {
		return nil
	}
	filled := where(a.built, func(p *part) bool { return p.status.State != ledger.Missing && p.status.State != ledger.Empty })
	if len(filled) == 0 {
		return nil
	}
	isEmpty := func(p *part) bool { return p.gives != nil && len(p.gives) == 0 }
	before := map[*part]*part{}
	needed := []*part{filled[0], filled[len(filled)-1]}
	for i, p := range filled {
		if find(losing, p.id()) != nil {
			before[p] = filled[max(i-1, 0)]
			needed = append(needed, before[p])
		}
	}
	needed = union(needed)
	if err := a.screenBuilt(ctx, func(p *part) bool { return p == filled[0] }); err != nil || !isEmpty(filled[0]) {
		return err
	}
	// If the newest is empty too, it is not the old end that has gone.
	if err := a.screenBuilt(ctx, func(p *part) bool { return find(needed, p.id()) != nil }); err != nil || isEmpty(filled[len(filled)-1]) {
		return err
	}
	for _, p := range filled {
		if before[p] != nil && isEmpty(before[p]) && !a.hasOtherLogic(p) {
			p.problem = cannot("its input seems to have been trimmed, since the oldest partitions now come out empty")
		}
		if len(p.gives) > 0 {
			break
		}
	}
	return nil
}
