package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	backfillHours = 720
	// loopHours of the `dbt run --vars` loop are timed, and scaled up.
	loopHours = 3
)

func measureBackfill(b *bench) ([]row, error) {
	p, err := b.events(backfillHours, 10)
	if err != nil {
		return nil, err
	}
	var loop []string
	for n := range loopHours {
		loop = append(loop, "dbt run --select by_var --target-path "+peerTarget+" --vars '"+hourVars(n)+"'")
	}
	var rows []row
	for _, model := range []struct {
		name, kind, dbtName string
		dbt                 command
		dbtHours            int
		direct, viaDbt      target
	}{
		{"by_batch", "microbatch", "`dbt run`", microbatchByDbt(p, backfillHours), backfillHours, timesFaster(25), timesFaster(3)},
		{"by_var", "var-driven", fmt.Sprintf("`dbt run --vars` loop, scaled from %d hours", loopHours),
			p.command("sh", "-ec", strings.Join(loop, "\n")), loopHours, timesFaster(500), timesFaster(100)},
	} {
		script, err := statementsOf(p, model.name)
		if err == nil {
			err = p.selfCheck(model.name)
		}
		if err != nil {
			return rows, err
		}
		run := p.dbtpart("run", "--select", model.name).with(hours(0, backfillHours)...)
		direct := p.filling("run", model.name, backfillHours, run)
		floor := p.filling("psql", model.name, backfillHours, psql(b.database, "-f", script))
		viaDbt := p.filling("run --via dbt", model.name, backfillHours, run.with("--via", "dbt"))
		dbt := p.filling("dbt run", model.name, model.dbtHours, model.dbt)
		if err := b.race(3, direct, floor, viaDbt, dbt); err != nil {
			return rows, err
		}
		work := fmt.Sprintf("%d small %s partitions", backfillHours, model.kind)
		dbtTime := dbt.timeScaled(float64(backfillHours) / float64(model.dbtHours))
		rows = append(rows,
			row{"`run`, " + work, direct.time(), "psql, the same statements", floor.time(), atMost(1.3)},
			row{"The same", direct.time(), model.dbtName, dbtTime, model.direct},
			row{"The same, `--via dbt`", viaDbt.time(), model.dbtName, dbtTime, model.viaDbt},
		)
	}
	return rows, nil
}

func microbatchByDbt(p *dbtProject, count int) command {
	return p.dbt("run", "--select", "by_batch", "--vars", hourVars(0)).with(hours(0, count)...)
}

// statementsOf returns a file of all that `compile` writes for a model's backfill.
func statementsOf(p *dbtProject, model string) (string, error) {
	out := filepath.Join(p.bench.scratch, model)
	if _, err := p.bench.execute(p.dbtpart("compile", "--select", model, "--out", out).with(hours(0, backfillHours)...)); err != nil {
		return "", err
	}
	return out + ".sql", joinFiles(out+".sql", filepath.Join(out, "run", model, "2*.sql"), "")
}

// joinFiles writes the files that match a pattern into one, with an ending after each.
func joinFiles(into, pattern, ending string) error {
	names, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	var joined strings.Builder
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		joined.WriteString(string(text) + ending)
	}
	return writeFile(into, joined.String())
}

func measureLargePartitions(b *bench) ([]row, error) {
	const count = 24
	p, err := b.events(count, 500_000)
	if err == nil {
		err = p.selfCheck("by_batch")
	}
	if err != nil {
		return nil, err
	}
	ours := p.filling("run", "by_batch", count, p.dbtpart("run", "--select", "by_batch").with(hours(0, count)...))
	dbt := p.filling("dbt run", "by_batch", count, microbatchByDbt(p, count))
	if err := b.race(3, ours, dbt); err != nil {
		return nil, err
	}
	audit := &side{name: "audit", prepare: always(p.dbtpart("audit", "--select", "by_batch").with(hours(0, count)...)), verify: succeeds}
	if err := b.race(3, audit); err != nil {
		return nil, err
	}
	return []row{
		{"`run`, 24 microbatch partitions of 500,000 rows", ours.time(), "`dbt run`, also 4 threads", dbt.time(), atMost(1)},
		{"`audit` of them", audit.time(), "that `run`", ours.time(), atMost(1)},
	}, nil
}
