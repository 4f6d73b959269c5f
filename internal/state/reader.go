// Package state tells which partitions are done, missing, stale or owed, from the ledger and the tables.
package state

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/internal/watch"
	"github.com/dbtpart/dbtpart/manifest"
)

// Reader reads the state of a graph's models.
type Reader struct {
	Watcher *watch.Watcher

	graph   *plan.Graph
	pool    *conn.Pool
	ledger  *ledger.Store
	threads int
	// timelines holds what Recorded has read, for the rest of the call.
	timelines []*timeline
}

// NewReader returns a reader that has at most that many queries under way.
func NewReader(graph *plan.Graph, pool *conn.Pool, store *ledger.Store, watcher *watch.Watcher, threads int) *Reader {
	return &Reader{Watcher: watcher, graph: graph, pool: pool, ledger: store, threads: threads}
}

// Table describes a node's table, or returns nil if it does not exist.
func (r *Reader) Table(ctx context.Context, node *manifest.Node) (*warehouse.Table, error) {
	return r.pool.Tables.Describe(ctx, r.graph.Project.RelationOf(node))
}

// TimeColumn returns a model's partition column, or nil if its table has none that is fine enough.
func (r *Reader) TimeColumn(model *manifest.Partitioned, table *warehouse.Table) *warehouse.TimeColumn {
	keys := manifest.Strings(model.Config.Get("unique_key"))
	if model.Column != "" || len(keys) != 1 {
		return r.pool.Spec.TimeColumn(table, model.Column, model.Calendar)
	}
	// delete+insert on one key that holds time replaces whole windows of it.
	if column := r.pool.Spec.TimeColumn(table, keys[0], model.Calendar); column.IsTime() {
		return column
	}
	return nil
}

// BuiltUntil returns the end of a model's last partition in the ledger or the table, or the zero time if neither can tell.
func (r *Reader) BuiltUntil(ctx context.Context, model *project.Model) (end time.Time, err error) {
	recorded, err := r.Recorded(ctx, model)
	if err != nil {
		return end, err
	}
	table, err := r.Table(ctx, model.Node)
	if table == nil {
		return time.Unix(0, 0), err
	}
	if written := Where(recorded, func(status Status) bool { return status.State != ledger.Missing }); len(written) > 0 {
		end = written[len(written)-1].End
	}
	later := partition.Window{Start: cmp.Or(end, partition.FirstLikely), End: model.Partitioned.Ceil(r.graph.Range.Now)}
	present, err := r.spansWithRows(ctx, model.Node, r.TimeColumn(model.Partitioned, table), later.Gaps(Where(recorded, isAccountedFor)))
	if len(present) > 0 {
		end = present[len(present)-1].End
	}
	return end, err
}

// spansWithRows returns the parts of spans in which a model's table has rows.
func (r *Reader) spansWithRows(ctx context.Context, model *manifest.Node, column *warehouse.TimeColumn, spans []partition.Window) (present []partition.Window, err error) {
	if column == nil || len(spans) == 0 {
		return nil, nil
	}
	var found []partition.Window
	err = r.queryTable(ctx, model, column.PresenceQuery(r.tableName(model), partition.Bridge(spans, ledger.MaxSpans)), func(row conn.Row) {
		found = append(found, column.Present(row.At(0).Text, row.At(1).Int())...)
	})
	for _, span := range partition.Merge(found, 0) {
		present = append(present, span.Within(spans)...)
	}
	return present, err
}

// Counts holds numbers of rows by the start of their partition, in Unix seconds.
type Counts map[int64]int64

// Add takes in a row of the column's CountQuery.
func (c Counts) Add(column *warehouse.TimeColumn, row conn.Row) {
	if window, isTime := column.PartitionOf(row.At(0).Text); isTime {
		c[window.Start.Unix()] += row.At(1).Int()
	}
}

// CountRows counts a table's rows in spans, and perhaps beyond. It returns nil without a column.
func (r *Reader) CountRows(ctx context.Context, model *manifest.Node, column *warehouse.TimeColumn, spans ...partition.Window) (Counts, error) {
	if column == nil || len(spans) == 0 {
		return nil, nil
	}
	counts := Counts{}
	query := column.CountQuery(r.tableName(model), partition.Bridge(spans, ledger.MaxSpans)...)
	if err := r.queryTable(ctx, model, query, func(row conn.Row) { counts.Add(column, row) }); err != nil {
		return nil, err
	}
	return counts, nil
}

func (r *Reader) tableName(model *manifest.Node) string {
	return r.pool.Spec.SQL(r.graph.Project.RelationOf(model))
}

func (r *Reader) queryTable(ctx context.Context, model *manifest.Node, query string, each func(conn.Row)) error {
	if err := r.pool.Query(ctx, each, query); err != nil {
		return fmt.Errorf("%s: cannot count its rows: %w", model.Label, err)
	}
	return nil
}
