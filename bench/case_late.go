package main

import "fmt"

const (
	lateHours = 90 * day
	// Every hundredth hour gets a late row.
	lateEvery = 100
	lateRows  = 200
)

func measureLateRows(b *bench) ([]row, error) {
	p, err := b.events(lateHours+day, lateRows)
	if err != nil {
		return nil, err
	}
	now := []string{"--as-of", hour(lateHours) + ":00Z"}
	rebuild := func(model string) command { return p.dbtpart("run", "--select", model).with(hours(0, lateHours)...) }
	for model, key := range map[string]string{"by_batch": "event_id", "by_var": "_partition_hourly", "unwatched": "_partition_hourly"} {
		err := b.exec(fmt.Sprintf("create table analytics.%s (like raw.event); create index on analytics.%[1]s (_partition_hourly)", model))
		if err == nil && key != "_partition_hourly" {
			err = b.exec(fmt.Sprintf("create index on analytics.%s (%s); create index on analytics.%[1]s (happened_at)", model, key))
		}
		if err == nil {
			_, err = b.execute(rebuild(model))
		}
		if err != nil {
			return nil, err
		}
	}
	if err := b.exec("vacuum analyze"); err != nil {
		return nil, err
	}

	watched, unwatched := p.nextDay("by_var"), p.nextDay("unwatched")
	audit := &side{name: "audit", prepare: always(p.dbtpart("audit", "--select", "by_batch").with(hours(0, lateHours)...)), verify: succeeds}
	again := &side{name: "run", prepare: always(rebuild("by_batch")), verify: p.holdsSource("by_batch", lateHours)}
	if err := b.race(9, watched, unwatched); err != nil {
		return nil, err
	}
	if err := b.race(3, audit, again); err != nil {
		return nil, err
	}

	added := 0
	addLateRows := func(c command) func(int) (command, error) {
		return func(int) (command, error) {
			added++
			return c, b.exec(fmt.Sprintf(`insert into raw.event select -(%[1]d * %[2]d + n), hour + interval '30 minutes', hour, 'web', 1
				from generate_series(%[3]d, %[2]d - 1, %[4]d) as n, lateral (select timestamp '%[5]s' + n * interval '1 hour') as hours (hour)`,
				added, lateHours, lateEvery/2, lateEvery, hour(0)))
		}
	}
	stale := &side{name: "run --stale", prepare: addLateRows(p.dbtpart("run", "--select", "by_batch", "--stale").with(now...)), verify: p.holdsSource("by_batch", lateHours)}
	dbt := &side{name: "dbt run", prepare: addLateRows(microbatchByDbt(p, lateHours)), verify: stale.verify}
	if err := b.race(3, stale, dbt); err != nil {
		return nil, err
	}
	return []row{
		{"`run --stale`, 90 days of hours with late rows in 1% of them", stale.time(), "`dbt run` of all 90 days", dbt.time(), timesFaster(10)},
		{"The scheduled `run` of a day's 24 hours, with nothing late", watched.time(), "the same with `watch: false`", unwatched.time(), atMost(1.25)},
		{"`audit` of those 90 days", audit.time(), "`run` of them", again.time(), atMost(1)},
	}, nil
}

// nextDay returns a side whose scheduled run has the day after the history to build.
func (p *dbtProject) nextDay(model string) *side {
	run := p.dbtpart("run", "--select", model, "--as-of", hour(lateHours+day)+":00Z")
	return &side{
		name: "run " + model, warmUp: true, verify: prints(" DONE ", day),
		prepare: func(int) (command, error) {
			return run, p.bench.exec(fmt.Sprintf("delete from analytics.%s where _partition_hourly >= '%s'", model, hour(lateHours)),
				fmt.Sprintf("delete from analytics.dbtpart_ledger where model = '%s' and window_start >= '%s'", model, hour(lateHours)),
				"vacuum analytics."+model+", analytics.dbtpart_ledger")
		},
	}
}
