package main

import "fmt"

const threeYears = 3 * 365 * day

// gaps are the hours in which no run took place.
var gaps = []int{5000, 5001, 5002, 14000, 26000}

func measureStatus(b *bench) ([]row, error) {
	p, err := b.grown(grownModels)
	if err == nil {
		err = b.freshDatabase(loadImpressions)
	}
	if err != nil {
		return nil, err
	}
	// A real run makes the tables and the ledger.
	run := p.dbtpart("run", "--partition", hour(0))
	if _, err := b.execute(run); err != nil {
		return nil, err
	}
	if err := fillLedger(p); err != nil {
		return nil, err
	}
	if err := fillTables(b, "<>"); err != nil {
		return nil, err
	}
	// The hourly runs would also have kept the ledger's summary, which this one makes in one go.
	_, summarizing, err := b.timed(run)
	if err != nil {
		return nil, err
	}
	now := []string{"--as-of", hour(threeYears) + ":00Z"}
	status := &side{
		name: "status", prepare: always(p.dbtpart("status").with(now...)),
		verify: prints(fmt.Sprintf("%d done, %d missing\n", threeYears-len(gaps), len(gaps)), hourlyModels),
	}
	missing := &side{
		name: "run --missing --dry-run", prepare: always(p.dbtpart("run", "--missing", "--dry-run").with(now...)),
		verify: prints(fmt.Sprintf("Would run %d partitions", hourlyModels*len(gaps)), 1),
	}
	dbt := &side{name: "dbt ls", prepare: always(p.dbt("ls", "--vars", hourVars(0))), verify: prints("\nbench.grown.m", grownModels)}
	if err := b.race(3, status, missing, dbt); err != nil {
		return nil, err
	}
	// The newest batch of each microbatch is open.
	adopted := &side{name: "status without a ledger", prepare: status.prepare, verify: prints(fmt.Sprintf("%d done\n", threeYears), hourlyModels-hourlyModels/len(hourlyShapes))}
	if err = forgetLedger(b); err == nil {
		err = b.race(3, adopted)
	}
	if err != nil {
		return nil, err
	}
	return []row{
		{"`status`, 200 models with three years of hours", status.time(), "`dbt ls`", dbt.time(), atMost(0.1)},
		{"`run --missing --dry-run`, the same", missing.time(), "`dbt ls`", dbt.time(), atMost(0.1)},
		{"`status`, if plain dbt built those years, a row an hour", adopted.time(), "`dbt ls`", dbt.time(), atMost(0.1)},
		{"A `run` that must make that ledger's summary anew, timed once", duration(summarizing.wall), "`dbt ls`", dbt.time(), target{}},
	}, nil
}
