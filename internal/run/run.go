package run

import (
	"context"

	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/manifest"
)

// Run builds the selected partitions. An error means that nothing was written;
// what fails later is in the summary.
func Run(ctx context.Context, p *project.Project, options Options) (*Summary, error) {
	return execute(ctx, p, options, chooseAsked)
}

func execute(ctx context.Context, p *project.Project, options Options, choose chooser) (*Summary, error) {
	untilInterrupt := ctx
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c, err := open(ctx, p, options, options.DryRun)
	defer c.end()
	if err != nil {
		return nil, err
	}
	e, err := prepare(ctx, c, choose, abort)
	if err != nil {
		return nil, err
	}
	e.announce()
	if !options.DryRun {
		if err := e.recordPlan(ctx); err != nil {
			return nil, err
		}
		e.run(ctx, untilInterrupt)
		if err := c.state.Summarize(ctx); err != nil && ctx.Err() == nil {
			c.journal.note("the ledger's summary was not brought up to date, which only slows later calls: " + err.Error())
		}
	}
	summary := &c.journal.summary
	if err := untilInterrupt.Err(); err != nil {
		return summary, err
	}
	if cause := context.Cause(ctx); cause != nil {
		summary.Stopped = manifest.Scrub(cause.Error())
	}
	return summary, nil
}

// Status reads the ledger and the tables, and writes nothing. With eachPartition it also gives their rows and times.
func Status(ctx context.Context, p *project.Project, options Options, eachPartition bool) ([]*state.Report, error) {
	c, err := open(ctx, p, options, true)
	defer c.end()
	if err != nil {
		return nil, err
	}
	models := c.graph.Partitioned()
	reports, err := c.state.Reports(ctx, models, state.Inquiry{SinceBegin: true, Staleness: true, Inputs: true, Reach: state.LastMonth})
	if err != nil || !eachPartition {
		return reports, err
	}
	return reports, c.state.ListPartitions(ctx, models, reports)
}
