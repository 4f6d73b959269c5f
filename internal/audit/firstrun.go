package audit

import (
	"context"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
)

// allowFirstRun clears the partitions that differ only because the run that created the table took the
// other branch of is_incremental(). That may have loaded earlier windows too, of which the ledger has nothing.
func (a *auditor) allowFirstRun(ctx context.Context) error {
	creator := a.creator()
	if !a.model.Partitioned.Reach.Incremental || creator == nil {
		return nil
	}
	candidates := where(differing(a.audited), func(p *part) bool {
		return p == creator || (a.time != nil && (p.status.Unrecorded || slices.Contains(a.writers[p.id()], creator)))
	})
	if len(candidates) == 0 {
		return nil
	}
	first := &part{window: creator.window, status: creator.status, statement: statement{isFirstRun: true}}
	if err := a.prepare(ctx, []*part{creator, first}); err != nil || first.problem != nil || first.query == creator.query {
		return err
	}
	work := func(ctx context.Context, targets []*part) error {
		c := comparison{targets: targets, writers: []*part{first}}
		for _, p := range targets {
			// Without a record, a partition may owe its rows to the first run alone.
			others := where(a.writers[p.id()], func(other *part) bool {
				return other.id() > first.id() && (other != p || !p.status.Unrecorded)
			})
			c.writers = union(c.writers, others)
		}
		found, err := a.differences(ctx, c, nil)
		for _, p := range targets {
			if _, differs := found[p]; err == nil && !differs {
				p.found = difference{}
			}
		}
		return err
	}
	// Where that SELECT fails, the difference stands.
	return inGroups(ctx, a, slices.Collect(slices.Chunk(candidates, maxGroup)), work, func(*part, error) {})
}

// creator returns the partition whose rows may still be those that created the table, or nil.
func (a *auditor) creator() *part {
	for _, p := range a.built {
		written := a.history.WrittenAt(p.window.Start)
		switch {
		case p.status.State == ledger.Missing:
		case a.history.Created.IsZero() && written == nil: // plain dbt made the table
			return p
		case written != nil && written.Run == a.history.CreatedBy:
			// A partition that began after the table was made did not make it.
			if written.Started.After(a.history.Created) {
				return nil
			}
			return p
		}
	}
	return nil
}
