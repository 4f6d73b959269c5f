package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/render"
)

const (
	// maxGroup is the most partitions that one statement looks at. Planning grows faster than their number.
	maxGroup = 100
	// maxSelectBytes keeps a statement's SELECTs below the megabyte that some warehouses allow.
	maxSelectBytes = 700_000
	// maxFailures is how many partitions of a model may fail alone before failed groups are no longer split.
	maxFailures = 20
)

// rows runs statements after a setup, and returns the rows of the last.
func (a *auditor) rows(ctx context.Context, setup []string, statements ...string) (rows []conn.Row, err error) {
	select {
	case a.sessions <- struct{}{}:
		defer func() { <-a.sessions }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	writer := a.Graph.Project.Writer
	var script []render.Statement
	// SET LOCAL needs the transaction that the write would have. Closing the session rolls it back.
	if len(setup) > 0 && writer.Transactional {
		script = append(script, render.Statement{Role: render.Begin, SQL: "begin"})
	}
	for _, sql := range setup {
		script = append(script, render.Statement{Role: render.Header, SQL: sql})
	}
	for _, sql := range statements {
		script = append(script, render.Statement{Role: render.Stage, SQL: sql})
	}
	lend := a.Pool.With
	if len(script) > 1 {
		lend = a.Pool.WithOwn
		statements = writer.Calls(script)
	}
	err = lend(ctx, func(session *conn.Session) (err error) {
		rows, err = session.Rows(ctx, statements...)
		return err
	})
	return rows, err
}

func sizeOf(parts []*part) (bytes int) {
	const wrapping = 200
	for _, p := range parts {
		bytes += len(p.query) + wrapping
	}
	return bytes
}

// groupsOf cuts parts into groups that each fit a statement, and into enough of them to keep the sessions busy.
func (a *auditor) groupsOf(parts []*part) (groups [][]*part) {
	for _, run := range byShape(parts) {
		size := min(maxGroup, (len(run)+a.Threads-1)/a.Threads, max(1, maxSelectBytes/sizeOf(run[:1])))
		groups = slices.AppendSeq(groups, slices.Chunk(run, size))
	}
	return groups
}

// inGroups does some work for each group, side by side. It halves a group for which that fails,
// until it can tell fail which member is at fault.
func inGroups[T any](ctx context.Context, a *auditor, groups [][]T, work func(context.Context, []T) error, fail func(T, error)) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(a.Threads)
	var try func(group []T) error
	try = func(group []T) error {
		err := work(ctx, group)
		isFailure := !errors.As(err, new(obstacle))
		switch {
		case err == nil || isFatal(ctx, err):
			return err
		case len(group) == 1 && isFailure:
			a.failures.Add(1)
		case len(group) == 1:
		case isFailure && a.failures.Load() >= maxFailures:
			err = untried(err)
		default:
			if err := try(group[:len(group)/2]); err != nil {
				return err
			}
			return try(group[len(group)/2:])
		}
		a.mutex.Lock()
		defer a.mutex.Unlock()
		for _, member := range group {
			fail(member, err)
		}
		return nil
	}
	for _, group := range groups {
		tasks.Go(func() error { return try(group) })
	}
	return tasks.Wait()
}

func untried(cause error) error {
	return fmt.Errorf("not tried alone, after %d others failed: %w", maxFailures, cause)
}
