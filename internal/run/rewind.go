package run

import (
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/render"
)

// ownTableName is the name under which a SELECT finds a part of its own table.
const ownTableName = "dbtpart_own_rows"

// selectOver returns the step's SELECT, reading only some of its own table.
func (b *build) selectOver(part guard.Part) string {
	condition := b.column.SQL() + " < " + b.column.Comparison().Time(b.step.Window.Start)
	switch part {
	case guard.WholeTable:
		return b.sql.Select
	case guard.OtherPartitions:
		condition = "not (" + b.column.Within(b.step.Window) + ")"
	}
	return "with " + ownTableName + " as (select * from " + b.tableName() + " where " + condition + ")\nselect * from " +
		render.Subquery(b.model.target.ReplaceOwnTable(b.sql.Select, ownTableName)) + " rewound"
}

func (b *build) readsOwnTable() bool {
	return b.model.Partitioned.Reach.This && b.model.target.ReplaceOwnTable(b.sql.Select, ownTableName) != b.sql.Select
}

// rewind gives the step the statements for its table as an in-order build would have found it, if that differs.
func (b *build) rewind(meter *measure.Meter, p *phases) error {
	meter.Write.Strayed = b.hasStrayed()
	if !guard.Rewinds(meter.Write, meter) {
		return meter.Err()
	}
	write, writer := b.sql.Write, b.call.project.Writer
	write.Select, meter.Write.Rewound = b.selectOver(guard.EarlierPartitions), true
	script, err := writer.Replace(write)
	*p = phasesOf(writer, script)
	return err
}
