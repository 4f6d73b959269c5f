package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// pruning is the deletion of one model's rows from before its history.
type pruning struct {
	Amendment
	model     *project.Model
	statement string
}

// Prune deletes the partitions that are older than each selected model's meta.dbtpart.keep.
// It checks every model before it deletes from any. With an error, it returns what it had done by then.
func Prune(ctx context.Context, p *project.Project, options Options) ([]Amendment, error) {
	return amend(ctx, p, options, func(ctx context.Context, c *call) (pruned []Amendment, err error) {
		models := slices.DeleteFunc(c.graph.Partitioned(), func(model *project.Model) bool { return model.Partitioned.Keep.Count == 0 })
		if len(models) == 0 {
			return nil, errors.New("no selected model says how much history it keeps; add meta={'dbtpart': {'keep': '90d'}} to its config")
		}
		prunings := make([]pruning, len(models))
		for i, model := range models {
			if prunings[i], err = planPruning(ctx, c, model); err != nil {
				return nil, err
			}
		}
		for _, planned := range prunings {
			if planned.Rows > 0 && !c.options.DryRun {
				if err := planned.execute(ctx, c); err != nil {
					return pruned, fmt.Errorf("%s: %w", planned.Model, err)
				}
			}
			pruned = append(pruned, planned.Amendment)
		}
		return pruned, nil
	})
}

func planPruning(ctx context.Context, c *call, model *project.Model) (pruning, error) {
	own := model.Partitioned
	// No --as-of brings forward what the warehouse's clock has not reached.
	end := partition.Earliest(own.KeptFrom, own.Back(c.began, own.Keep))
	planned := pruning{Model: model.Label, Calendar: own.Calendar, Span: partition.Window{Start: end, End: end}, model: model}
	table, err := c.state.Table(ctx, model.Node)
	if table == nil {
		return planned, err
	}
	column := c.state.TimeColumn(own, table)
	if !column.IsTime() || table.IsView {
		return planned, fmt.Errorf("%s has no partition column of a date or time type, so its old rows cannot be told; nothing was changed: name one in meta.dbtpart.column", model.Label)
	}
	if reason := c.project.Rewriter.Renamed(model.Node); reason != "" {
		return planned, errors.New(reason + "; nothing was changed")
	}
	name, old := c.pool.Spec.SQL(c.project.RelationOf(model.Node)), partition.Window{Start: own.Floor(partition.AllTime.Start.AddDate(1, 0, 0)), End: end}
	planned.statement = "delete from " + name + " where " + column.Within(old)
	starts := map[int64]bool{}
	err = c.pool.Query(ctx, func(row conn.Row) {
		window, _ := column.PartitionOf(row.At(0).Text)
		starts[window.Start.Unix()] = true
		planned.Rows, planned.Span.Start = planned.Rows+row.At(1).Int(), partition.Earliest(planned.Span.Start, window.Start)
	}, column.CountQuery(name, old))
	planned.Partitions = len(starts)
	return planned, err
}

func (p pruning) execute(ctx context.Context, c *call) error {
	if err := c.ledger.Create(ctx, p.model.Node); err != nil {
		return err
	}
	statements := append([]string{p.statement}, c.ledger.AppendSQL(ledger.Batch{p.model.Node: {c.entry(p.model, ledger.Cleared, p.Span)}})...)
	return c.atomically(ctx, statements)
}
