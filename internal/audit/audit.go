// Package audit recomputes partitions in the warehouse, and compares them with the stored rows. It changes no table.
//
// A first pass counts and hashes many partitions in one statement. Only those that it cannot clear are compared row by row.
package audit

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/state"
)

// Options say what to audit, and how to connect.
type Options struct {
	run.Options
	// SpotCheck, if not 0, is how many built partitions of each model to take, at random.
	SpotCheck int
}

// Run audits the selected models. What fails for one model or partition is in the report.
func Run(ctx context.Context, p *project.Project, options Options) (*Report, error) {
	report := &Report{FormatVersion: FormatVersion, Models: []*Model{}}
	err := run.Inspect(ctx, p, options.Options, func(inspection run.Inspection) error {
		models := inspection.Graph.Partitioned()
		states, err := inspection.State.Reports(ctx, models, state.Inquiry{SinceBegin: true})
		if err != nil {
			return err
		}
		report.Models = slices.Grow(report.Models, len(models))[:len(models)]
		sessions := make(chan struct{}, inspection.Threads)
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(inspection.Threads)
		for i, model := range models {
			group.Go(func() error {
				a := newAuditor(inspection, model, sessions)
				err := a.audit(ctx, states[i], options.SpotCheck)
				if isFatal(ctx, err) {
					return err
				}
				report.Models[i] = a.report(err)
				return nil
			})
		}
		return group.Wait()
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}

// isFatal reports whether an error leaves no use in going on with other partitions.
func isFatal(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.As(err, new(conn.Unreachable)))
}
