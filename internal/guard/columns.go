package guard

import (
	"fmt"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// textTimes refuses a batch whose input keeps its times as text that sorts otherwise than dbt's bounds.
func (j *judge) textTimes() *Refusal {
	for _, input := range j.TextInputs {
		if _, err := time.Parse(warehouse.BatchLayout, input.Value); input.Value != "" && err != nil {
			return refuse(fmt.Sprintf("the event_time of %s is text, such as '%.30s', and dbt compares it as text with '%s', so batches take the wrong rows",
				input.Node.Label, input.Value, j.Window.Start.UTC().Format(warehouse.BatchLayout)),
				"cast "+input.Node.EventTime()+" to a date or a timestamp in a view, and read that")
		}
	}
	return nil
}

func (j *judge) alteredValues() *Refusal {
	column := j.Staged.Altered
	if column == nil {
		return nil
	}
	return refuse(fmt.Sprintf("the table's column %s is of type %s, which would alter values that the SELECT gives", column.Name, column.Type),
		"cast them to that type in the model, or change the column's type with ALTER TABLE or --full-refresh")
}

// newColumns lets a write drop a column, as dbt does, unless the call is there to apply the new logic.
func (j *judge) newColumns() *Refusal {
	j.verdict.LeftOut = j.Staged.LeftOut
	if len(j.Staged.LeftOut) == 0 || !j.Call.Changed {
		return nil
	}
	refusal := refuse("the table lacks the SELECT's "+strings.Join(j.Staged.LeftOut, ", ")+", so the partition would stay changed",
		"set on_schema_change='append_new_columns', or run with --full-refresh")
	refusal.Stands = true
	return refusal
}
