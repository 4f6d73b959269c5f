package project

import "github.com/dbtpart/dbtpart/internal/scope"

// JudgesPartition reports whether the test can pass on a table that is half
// backfilled, so that a failure is the fault of the partition just written.
func (t *Test) JudgesPartition() bool {
	if t.perWindow || t.rule.Kind != scope.Whole {
		return true
	}
	return t.evaluated.Select != "" && t.table.Decide(t.evaluated, t.table.stampColumn, t.table.partitionColumn).Kind != scope.Whole
}

// PerPartition reports whether the test's own SQL depends on the partition.
func (t *Test) PerPartition() bool { return t.perWindow }

// NeedsDbt says why only dbt can run the test, or is "".
func (t *Test) NeedsDbt() string { return t.needsDbt }
