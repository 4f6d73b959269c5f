package run

import (
	"context"
	"slices"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// readInputs finds how far back each input reaches, before the step reads it.
func (b *build) readInputs(ctx context.Context) (inputs []guard.Input, err error) {
	c, m := b.call, b.model
	model := m.Partitioned
	for _, input := range m.timedInputs {
		table, err := c.state.Table(ctx, input.Node)
		if err != nil {
			return nil, err
		}
		if table == nil {
			continue
		}
		column := c.pool.Spec.TimeColumn(table, input.Column, partition.Calendar{Grain: partition.Day, Zone: model.Zone})
		comparedAsText := column != nil && column.Type == warehouse.Text && input.Filtered && c.pool.Spec.Classes.Filter == warehouse.Comparison{}
		if !column.IsTime() && !comparedAsText {
			continue
		}
		source := measure.Source{
			Node: input.Node, Table: c.pool.Spec.SQL(c.project.RelationOf(input.Node)), Column: column,
			Grows: slices.ContainsFunc(b.step.execution.models, func(other *modelRun) bool { return other.Node == input.Node }),
		}
		span := partition.Window{Start: m.windows[0].Start, End: m.windows[len(m.windows)-1].End}
		span = model.Widen(span, partition.Margin{Before: input.Margin.Before + 1, After: input.Margin.After})
		if found, ok := m.measured.Input(ctx, c.pool, source, span, model.Widen(b.step.Window, input.Margin)); ok {
			inputs = append(inputs, found)
		}
	}
	return inputs, nil
}
