package guard

import "github.com/dbtpart/dbtpart/internal/warehouse"

// Same reports whether a write that has been judged leaves the table's rows as they are, apart from the run stamp.
func Same(write *Write, meter Meter, verdict Verdict) bool {
	j := &judge{Write: write, meter: meter}
	switch {
	case verdict.Present:
		return true
	case j.NewTable, !j.known(), len(verdict.LeftOut) > 0, j.Effect() == warehouse.Undeclared:
		return false
	case j.Staged.Rows == 0:
		return !j.hasRows(j.Windows...)
	case !j.hasRows(j.Windows...):
		return false
	}
	rows := ReplacedRows
	if j.ByWindow() {
		rows = RowsInWindow
	} else if len(verdict.Deletes) > 0 {
		return false
	}
	return meter.Compare(rows) == Likeness{Same: j.Staged.Rows}
}
