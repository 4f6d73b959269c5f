// Package watch takes fingerprints of the rows that each partition reads, so that a later call can tell
// whose inputs have changed. One grouped query serves all the partitions and models that read an input.
package watch

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Depth is how closely an input is looked at.
type Depth int

// The depths.
const (
	Counts   Depth = iota // sees rows come and go
	Contents              // also sees updates, as far as the warehouse's fingerprint does
)

// Watcher holds what one call has seen of the inputs. It is safe for concurrent use.
type Watcher struct {
	project *project.Project
	pool    *conn.Pool
	notice  func(string)

	mutex  sync.Mutex
	series map[seriesKey]*series
}

type seriesKey struct {
	node  *manifest.Node
	query string
}

// New returns a watcher. Notice is told of each input that cannot be queried.
func New(p *project.Project, pool *conn.Pool, notice func(string)) *Watcher {
	return &Watcher{project: p, pool: pool, notice: notice, series: map[seriesKey]*series{}}
}

// Inputs returns those of a model's timed inputs that exist, and the others whose column turns out to hold no time.
func (w *Watcher) Inputs(ctx context.Context, model *project.Model) (inputs []*Input, untimed []project.TimedInput, err error) {
	for _, timed := range model.TimedInputs() {
		table, err := w.pool.Tables.Describe(ctx, w.project.RelationOf(timed.Node))
		if err != nil {
			return nil, nil, err
		}
		if table == nil {
			continue
		}
		if input := w.inputOf(model, timed, table); input != nil {
			if slices.ContainsFunc(inputs, func(other *Input) bool { return other.Node == timed.Node }) {
				input.Key += " " + strings.ToLower(timed.Column)
			}
			inputs = append(inputs, input)
		} else {
			untimed = append(untimed, timed)
		}
	}
	return inputs, untimed, nil
}

func (w *Watcher) inputOf(model *project.Model, timed project.TimedInput, table *warehouse.Table) *Input {
	spec, reader := w.pool.Spec, model.Partitioned
	input := &Input{TimedInput: timed, Key: timed.Node.ID, reader: reader, unit: partition.Calendar{Grain: partition.Hour, Zone: reader.Zone}}
	column := spec.TimeColumn(table, timed.Column, input.unit)
	if column == nil { // a date
		input.unit.Grain = partition.Day
		column = spec.TimeColumn(table, timed.Column, input.unit)
	}
	// That scans the whole column, as the model does if it casts too. Otherwise it is only for where scans are not billed.
	if column != nil && column.Type == warehouse.Text && (timed.Converted || spec.Types.RowHash != nil) {
		column = column.Parsed()
	}
	if !column.IsTime() {
		return nil
	}
	// The window is cut where the model's own comparison cuts it.
	switch {
	case spec.Types.AlwaysUTC:
	case timed.OnSessionClock && column.Type == warehouse.Zoned:
		column.Type = warehouse.Zoneless
	case timed.Filtered && spec.Classes.Filter.Bound != "":
		column.Type = warehouse.Zoned
	}
	stamps := []string{manifest.DefaultRunAtColumn, reader.RunAtColumn}
	if i := slices.IndexFunc(w.project.Partitioned, func(other *manifest.Partitioned) bool { return other.Node == timed.Node }); i >= 0 {
		parent := w.project.Partitioned[i]
		stamps = append(stamps, parent.RunAtColumn)
		// Its rows may all bear the start of their partition, and be read by that.
		if parent.Err == nil && reader.Grain.FinerThan(parent.Grain) && !timed.Filtered {
			input.unit = parent.Calendar
		}
	}
	logic := ""
	if table.IsView { // an edit to it is no change of its input
		logic = model.UpstreamLogic()
	}
	input.of = digest(strings.ToLower(column.Name), column.Type, timed.Margin, timed.Unbounded, timed.OpenEnded, input.unit.Grain, input.unit.Location(), logic)
	input.series[Counts] = w.seriesOf(timed.Node, column, content{})
	input.series[Contents] = w.seriesOf(timed.Node, column, contentOf(spec, timed.Node, table, stamps))
	return input
}

// content is how a fingerprint sees more than a count.
type content struct {
	// aggregate is SQL for a group of rows, and scheme changes whenever equal rows might give another value.
	aggregate, scheme string
	// whole is set where it sees every column.
	whole bool
}

func contentOf(spec *warehouse.Spec, node *manifest.Node, table *warehouse.Table, stamps []string) content {
	if spec.Types.RowHash != nil {
		columns := slices.DeleteFunc(slices.Clone(table.Columns), func(column warehouse.Column) bool {
			return slices.ContainsFunc(stamps, func(stamp string) bool { return strings.EqualFold(stamp, column.Name) })
		})
		return content{spec.Types.RowHash(spec, columns), digest(columns), true}
	}
	for _, field := range []string{node.Field("loaded_at_field").Str, node.Config.Get("loaded_at_field").Str} {
		if field != "" {
			return content{aggregate: "max(" + field + ")", scheme: digest(field)}
		}
	}
	return content{}
}

func (w *Watcher) seriesOf(node *manifest.Node, column *warehouse.TimeColumn, seen content) *series {
	table := w.pool.Spec.SQL(w.project.RelationOf(node))
	key := seriesKey{node, column.DigestQuery(table, seen.aggregate, []partition.Window{partition.AllTime})}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.series[key] == nil {
		w.series[key] = &series{watcher: w, name: project.InputName(node), table: table, column: column, content: seen}
	}
	return w.series[key]
}

// Forget drops what is known of a span of a table, which the call has just written.
func (w *Watcher) Forget(node *manifest.Node, span partition.Window) {
	w.mutex.Lock()
	var affected []*series
	for key, s := range w.series {
		if key.node == node {
			affected = append(affected, s)
		}
	}
	w.mutex.Unlock()
	for _, s := range affected {
		s.forget(span)
	}
}

func hashOf(values ...any) uint64 {
	hash := fnv.New64a()
	fmt.Fprintln(hash, values...)
	return hash.Sum64()
}

func digest(values ...any) string { return fmt.Sprintf("%06x", hashOf(values...)>>40) }
