package main

import (
	"fmt"
	"log"
	"time"
)

func measureStatus(b *bench) ([]row, error) {
	const threeYears = 3 * 365 * 24
	gaps := []int{5000, 5001, 5002, 14000, 26000}
	p, err := b.grown(grownModels)
	if err == nil {
		err = b.freshDatabase(loadImpressions)
	}
	if err == nil {
		// A real first run makes the tables and the ledger, and then seems to have taken place in its hour.
		_, err = b.execute(p.dbtpart("run", "--partition", hour(0)))
	}
	if err == nil {
		err = b.exec(fmt.Sprintf(`delete from analytics.dbtpart_ledger where state <> 'created';
			update analytics.dbtpart_ledger set started_at = '%s', finished_at = '%[1]s'`, hour(1)))
	}
	if err == nil {
		err = fillLedger(p, threeYears, gaps)
	}
	if err == nil {
		// Those runs would also have kept the ledger's summary, which this one makes in one go.
		began := time.Now()
		_, err = b.execute(p.dbtpart("run", "--partition", hour(0)))
		log.Printf("summarizing the whole ledger took %s", time.Since(began).Round(time.Second))
	}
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
	return []row{
		{"`status`, 200 models with three years of hours", status.time(), "`dbt ls`", dbt.time(), atMost(0.1)},
		{"`run --missing --dry-run`, the same", missing.time(), "`dbt ls`", dbt.time(), atMost(0.1)},
	}, nil
}
