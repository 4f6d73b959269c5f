package audit

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// statement is how a partition's rows are computed and written.
type statement struct {
	query string
	// setup must run before it, in the same session.
	setup  []string
	config warehouse.Config
	match  render.Match
	// columns are those of the query. SELECTs that differ only in their literals share them.
	columns *warehouse.Table
	// isFirstRun is set for the query that creates the table.
	isFirstRun bool
}

// prepare gives each part that lacks it a statement, or a problem.
func (a *auditor) prepare(ctx context.Context, parts []*part) error {
	parts = where(parts, func(p *part) bool { return p.query == "" && p.problem == nil })
	table, err := a.State.Table(ctx, a.model.Node)
	if err != nil {
		return err
	}
	names := []string{"*"} // the script is never run, but only one with columns has a Match
	if table != nil && len(table.Columns) > 0 {
		names = nil
		for _, column := range table.Columns {
			names = append(names, a.spec.QuoteName(column.Name))
		}
	}
	shapes := make([]string, len(parts))
	err = parallel.For(len(parts), func(i int) error {
		p := parts[i]
		p.problem = a.compile(p, names)
		shapes[i] = shapeOf(p.query)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	var lastFailure error
	for i, p := range parts {
		switch {
		case p.problem != nil, a.shapes[shapes[i]] != nil:
		case lastFailure != nil && a.failures.Load() >= maxFailures:
			p.problem = untried(lastFailure)
		default:
			a.shapes[shapes[i]], p.problem = a.describe(ctx, p)
			if isFatal(ctx, p.problem) {
				return p.problem
			} else if p.problem != nil {
				lastFailure = p.problem
				a.failures.Add(1)
			}
		}
		p.columns = a.shapes[shapes[i]]
	}
	return nil
}

func (a *auditor) compile(p *part, columns []string) error {
	sql, err := a.model.Compile(project.Request{Window: p.window, FirstRun: p.isFirstRun, Measured: true, Columns: columns})
	if err != nil {
		return err
	}
	p.query, p.config, p.match = sql.Select, sql.Write.Config, sql.Script.Match
	if p.config == nil {
		p.config, _ = a.model.Config.Value().(warehouse.Config)
	}
	if sql.Script.Statements == nil {
		p.match = render.MatchOf(a.spec, p.config)
	}
	if err := a.writeObstacle(sql, p.statement); err != nil {
		return err
	}
	if a.precedesItsTwin(p) {
		p.query = warehouse.NoRowsOf(p.query)
	}
	p.setup, err = a.setupOf(sql, p.config)
	return err
}

// precedesItsTwin holds for the first of the two hours that share a name when summer time ends,
// if they share their SELECT too. A run then lets the second add the rows of both.
func (a *auditor) precedesItsTwin(p *part) bool {
	if !a.comesTwice(p.window) || a.spec.Effect(p.config) != warehouse.AddsRows {
		return false
	}
	sql, err := a.model.Compile(project.Request{Window: a.model.Partitioned.At(p.window.End)})
	return err == nil && sql.Select == p.query
}

// comesTwice reports whether a window is an hour whose clock the next one repeats.
func (a *auditor) comesTwice(window partition.Window) bool {
	model := a.model.Partitioned
	return model.Grain == partition.Hour && model.At(window.End).Start.Hour() == window.Start.Hour()
}

var literals = regexp.MustCompile(`(?i)(\bas\s+[^\s']+)|'[^']*'|\d+`)

// shapeOf leaves out of a SELECT what changes from one partition to the next, but for the names that it gives.
func shapeOf(query string) string { return literals.ReplaceAllString(query, "$1") }

// describe asks for the columns of a partition's SELECT, without running it.
func (a *auditor) describe(ctx context.Context, p *part) (*warehouse.Table, error) {
	values := a.spec.Values
	rows, err := a.rows(ctx, p.setup, values.ColumnsOfQuery(a.spec, p.query)...)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, cannot("the warehouse did not tell the columns of its SELECT")
	}
	table := &warehouse.Table{}
	for _, row := range rows {
		table.Columns = append(table.Columns, warehouse.Column{Name: row.At(0).Text, Type: row.At(1).Text})
	}
	if values.TypeOf == "" {
		return table, nil
	}
	var items []string
	for i, column := range table.Columns {
		items = append(items, fmt.Sprintf(values.TypeOf, "null_row."+a.spec.QuoteName(column.Name))+fmt.Sprint(" as type_", i))
	}
	if rows, err = a.rows(ctx, p.setup, "select "+render.Commas(items)+" from "+warehouse.NullRowOf(p.query)); err != nil {
		return nil, err
	}
	types := slices.Concat(rows...)
	for i := range table.Columns {
		table.Columns[i].Type = conn.Row.At(types, i).Text
	}
	return table, nil
}

// byShape splits parts into runs that have the same columns and the same setup.
func byShape(parts []*part) (runs [][]*part) {
	type kind struct {
		columns *warehouse.Table
		setup   string
	}
	places := map[kind]int{}
	for _, p := range parts {
		own := kind{p.columns, strings.Join(p.setup, ";")}
		if _, known := places[own]; !known {
			places[own] = len(runs)
			runs = append(runs, nil)
		}
		runs[places[own]] = append(runs[places[own]], p)
	}
	return runs
}

// writerColumn tags each row of a SELECT with the ID of its partition.
const writerColumn = "dbtpart_writer"

// tagged returns the rows that partitions of one shape would write, as a relation.
func (a *auditor) tagged(parts []*part) string {
	branches := make([]string, len(parts))
	for i, p := range parts {
		branches[i] = fmt.Sprintf("select %d as %s, model_rows.* from %s model_rows", p.id(), writerColumn, render.Subquery(p.query))
		if a.dropsStrays && !p.isFirstRun {
			eventTime, _ := p.config["event_time"].(string)
			branches[i] += " where " + a.spec.Writes.Batch.Within(eventTime, p.window)
		}
	}
	return "(" + unionAll(branches) + ") tagged_rows"
}

// unionAll nests a long list, since parsers bound how deep a chain of unions may go.
func unionAll(queries []string) string {
	if len(queries) <= maxGroup {
		return strings.Join(queries, "\nunion all ")
	}
	var nested []string
	for chunk := range slices.Chunk(queries, maxGroup) {
		nested = append(nested, "select * from ("+unionAll(chunk)+") some_rows")
	}
	return unionAll(nested)
}
