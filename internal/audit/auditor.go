package audit

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// auditor audits one model.
type auditor struct {
	run.Inspection
	model  *project.Model
	spec   *warehouse.Spec
	ledger *ledger.Store
	// sessions has a place for each query that may be under way, of any model.
	sessions chan struct{}
	// failures counts the queries that failed for a single partition.
	failures atomic.Int32

	// audited are the partitions to report on. Built is nil until a comparison needs the others. Both ascend.
	audited, built []*part
	history        *ledger.History
	// hasRange is set where the audited partitions were named, and so need not have been built.
	hasRange bool
	// whole is set where they are all that were built.
	whole bool

	layout
	// shapes holds the columns of the SELECTs, by shapeOf.
	shapes map[string]*warehouse.Table
	// stored holds the table's tally of each window that was scanned, by its ID.
	stored map[int64]tally
	// writers holds the partitions whose SELECT gives rows in a window, ascending, by its ID.
	writers map[int64][]*part
	// strays is set once a partition is known to give rows outside its window.
	strays bool

	// mutex guards what concurrent queries find.
	mutex sync.Mutex
	// preparing lets one comparison at a time compile further partitions.
	preparing sync.Mutex
}

// part is a partition while it is audited, or while another's rows depend on it.
type part struct {
	window partition.Window
	status state.Status

	isAudited bool
	statement
	// gives holds the tally of its SELECT's rows in each window, by its ID. It is nil until the first pass.
	gives map[int64]tally
	// problem says why it has no outcome.
	problem error
	found   difference
	note    string
}

// id stands for the partition in SQL and in maps. A later one has a greater ID.
func (p *part) id() int64 { return p.window.Start.Unix() }

// noWindow is the ID for the rows that lie in no window of interest, or whose time is null.
const noWindow = -1

func newAuditor(inspection run.Inspection, model *project.Model, sessions chan struct{}) *auditor {
	p := inspection.Graph.Project
	return &auditor{
		Inspection: inspection, model: model, spec: inspection.Pool.Spec, sessions: sessions,
		ledger: ledger.NewStore(inspection.Pool, p.Writer, p.RelationOf),
		shapes: map[string]*warehouse.Table{}, stored: map[int64]tally{},
	}
}

// audit gives each chosen partition its outcome. An error stands for that of all.
func (a *auditor) audit(ctx context.Context, report *state.Report, spotCheck int) error {
	if err := a.choose(ctx, report, spotCheck); err != nil || len(a.audited) == 0 {
		return err
	}
	if err := a.modelObstacle(); err != nil {
		return err
	}
	if err := a.prepare(ctx, a.audited); err != nil || len(usable(a.audited)) == 0 {
		return err
	}
	if err := a.readLayout(ctx); err != nil {
		return err
	}
	suspects, err := a.findSuspects(ctx)
	if err != nil || len(suspects) == 0 {
		return err
	}
	if err := a.compare(ctx, suspects); err != nil {
		return err
	}
	if err := a.allowFirstRun(ctx); err != nil {
		return err
	}
	return a.explain(ctx)
}

func (a *auditor) name(p *part) string { return a.model.Partitioned.Calendar.Name(p.window.Start) }

// where returns the parts for which a condition holds.
func where(parts []*part, holds func(*part) bool) []*part {
	return slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return !holds(p) })
}

func usable(parts []*part) []*part {
	return where(parts, func(p *part) bool { return p.problem == nil })
}

func differing(parts []*part) []*part {
	return where(parts, func(p *part) bool { return p.problem == nil && p.found.any() })
}

// union returns the parts of several lists once each, ascending.
func union(lists ...[]*part) []*part {
	parts := slices.Concat(lists...)
	slices.SortStableFunc(parts, func(a, b *part) int { return a.window.Start.Compare(b.window.Start) })
	return slices.CompactFunc(parts, func(a, b *part) bool { return a.id() == b.id() })
}

// find returns the part with an ID, of ascending ones, or nil.
func find(parts []*part, id int64) *part {
	i, found := slices.BinarySearchFunc(parts, id, func(p *part, id int64) int { return cmp.Compare(p.id(), id) })
	if !found {
		return nil
	}
	return parts[i]
}

func windowsOf(parts []*part) []partition.Window {
	windows := make([]partition.Window, len(parts))
	for i, p := range parts {
		windows[i] = p.window
	}
	return windows
}
