package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// refresh says how a call rebuilds a model's whole table. The zero value is for a model that it does not.
type refresh struct {
	// active is set where the SELECTs are those of dbt's --full-refresh.
	active bool
	// aside is set where they fill another table, which takes the old one's place at the end.
	aside bool
	// resumed is set where an earlier call made that table, and filled where only the swap is left.
	resumed, filled bool
	// span is all that the new table must hold.
	span partition.Window
}

// startRefresh builds aside wherever there is a table to lose, and the write does not replace it in one step anyway.
func startRefresh(ctx context.Context, c *call, model *project.Model, windows []partition.Window) (refresh, error) {
	table, err := c.state.Table(ctx, model.Node)
	config, _ := model.Config.Value().(map[string]any)
	if table == nil || table.IsView || len(windows) == 0 || (c.pool.Spec.ReplacesTable(config) && !model.Partitioned.Microbatch) {
		return refresh{active: true}, err
	}
	return refresh{active: true, aside: true, span: partition.Window{Start: windows[0].Start, End: windows[len(windows)-1].End}}, nil
}

// unfinishedRefresh is a full refresh that has not replaced its table.
type unfinishedRefresh struct {
	plan  *ledger.Entry
	aside *ledger.History
	// started is set if its table is there.
	started bool
}

// unfinishedRefreshes reads the ledger of the tables that were built aside. One that has been dropped is given up.
func unfinishedRefreshes(ctx context.Context, c *call) (map[*project.Model]unfinishedRefresh, error) {
	spans := ledger.Spans{}
	for _, model := range c.graph.Partitioned() {
		spans[model.Aside().Partitioned] = []partition.Window{partition.AllTime}
	}
	histories, err := c.ledger.Histories(ctx, spans)
	if err != nil {
		return nil, err
	}
	unfinished := map[*project.Model]unfinishedRefresh{}
	for _, model := range c.graph.Partitioned() {
		found := unfinishedRefresh{aside: histories[model.Aside().Partitioned]}
		for _, record := range found.aside.InOrder(func(r *ledger.Record) bool { return r.Plan != nil }) {
			if found.plan == nil || record.Plan.Finished.After(found.plan.Finished) {
				found.plan = record.Plan
			}
		}
		if found.plan == nil {
			continue
		}
		own, err := c.historyOf(ctx, model, model.Partitioned.At(found.plan.Window.Start))
		if err != nil {
			return nil, err
		}
		table, err := c.state.Table(ctx, model.Aside().Node)
		if err != nil {
			return nil, err
		}
		made := !found.aside.Created.Before(found.plan.Call().Began)
		found.started = made && table != nil
		if own.Created.Before(found.plan.Finished) && (found.started || !made) {
			unfinished[model] = found
		}
	}
	return unfinished, nil
}

// resume returns the windows from the first that the new table lacks, has by other logic, or has in an older
// version than the old table. It also takes in what the old table has gained since.
func (u unfinishedRefresh) resume(ctx context.Context, c *call, model *project.Model) (refresh, []partition.Window, error) {
	call, zone := u.plan.Call(), model.Partitioned.Location()
	span := partition.Window{Start: call.From.In(zone), End: call.Until.In(zone)}
	end, err := c.state.BuiltUntil(ctx, model)
	if err != nil {
		return refresh{}, nil, err
	}
	// While the clock has not moved on, what lies beyond its end was there before, and is meant to go.
	if now := model.Partitioned.Ceil(c.options.Range.Now); end.After(span.End) && now.After(model.Partitioned.Ceil(call.Now)) {
		span.End = partition.Earliest(end, now)
	}
	old, err := c.historyOf(ctx, model, span)
	if err != nil {
		return refresh{}, nil, err
	}
	windows := model.Partitioned.Partitions(span)
	first := slices.IndexFunc(windows, func(window partition.Window) bool {
		record, before := u.aside.At(window), old.WrittenAt(window.Start)
		return !u.started || record.Written == nil || record.NeedsRetry() || record.Written.Hash != model.Fingerprint(window) ||
			(before != nil && before.Finished.After(record.Written.Started))
	})
	resumed := refresh{active: true, aside: true, resumed: first != 0, filled: first < 0, span: span}
	if resumed.filled {
		first = len(windows) - 1
	}
	return resumed, windows[first:], nil
}

// refuseRefresh stops a full refresh that only dbt could write, since dbt writes to no table but the model's own.
func (m *modelRun) refuseRefresh() error {
	if !m.refresh.aside || m.dbt.reason() == "" {
		return nil
	}
	return fmt.Errorf("%s needs dbt (%s), which cannot build it beside the old table, so nothing was changed; "+
		"exclude it, and rerun its range, or drop its table and run it again, or use dbt's own --full-refresh", m.Label, m.dbt.reason())
}

// began is when the refresh that a call takes part in was first planned.
func (r refresh) began(c *call, history *ledger.History) time.Time {
	if r.resumed {
		return history.Created
	}
	return c.began
}
