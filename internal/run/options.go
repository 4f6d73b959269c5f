// Package run executes a plan in the warehouse, as tasks that a scheduler orders.
package run

import (
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// The ways to reach a warehouse. The default is Direct where that is possible.
const (
	Direct = "direct"
	ViaDbt = "dbt"
)

// MaxThreads is far above what a warehouse grants one client.
const MaxThreads = 256

// Options say what to run, and how.
type Options struct {
	Range partition.Range
	// Missing, Stale and Changed take those partitions, of the range or else of all time.
	Missing, Stale, Changed bool
	// Batch is the number of partitions that a batchable model covers in one query.
	Batch int

	Via         string
	Threads     int // 0 is the profile's
	Tests       bool
	WarnError   bool
	FullRefresh bool
	FailFast    bool
	OnEmpty     guard.OnEmpty
	DryRun      bool
	// SkipProjectHooks leaves out on-run-start and on-run-end, but for those that a dbt command runs itself.
	SkipProjectHooks bool
	// Since, for Test alone, stands in for the time at which the run began.
	Since time.Time
	// Report gets each event, one at a time.
	Report func(Event)
	// Without switches one of the guard's rules off, for the tests that show each to be needed.
	Without guard.Rule
	// Driver, if set, stands in for the target's own.
	Driver func(conn.Target) (conn.Driver, error)
}

// byState reports whether the partitions are chosen by their state, and not by time alone.
func (o Options) byState() bool { return o.Missing || o.Stale || o.Changed }
