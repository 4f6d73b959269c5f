package main

import "fmt"

func (b *bench) eventsProject() (*dbtProject, error) {
	return b.dbtProject("events", templateFiles("common", "events"))
}

// events returns the project that the warehouse cases run, over a source of so many hours.
func (b *bench) events(hours, rowsEach int) (*dbtProject, error) {
	p, err := b.eventsProject()
	if err != nil {
		return nil, err
	}
	return p, b.freshDatabase(fmt.Sprintf(`
		create unlogged table raw.event as
		select n as event_id, hour + n %% 3600 * interval '1 second' as happened_at, hour as _partition_hourly,
			(array['web', 'app'])[n %% 2 + 1] as channel, n %% 97 as amount
		from (select generate_series(0, %[1]d * %[2]d - 1)) as numbers (n),
			lateral (select timestamp '%[3]s' + n / %[2]d * interval '1 hour') as hours (hour);
		create index on raw.event using brin (happened_at, _partition_hourly) with (pages_per_range = 1)`, hours, rowsEach, hour(0)),
		"vacuum analyze raw.event")
}

// filling returns a side that starts from an empty table, and must leave there the source's first hours.
func (p *dbtProject) filling(name, model string, hours int, c command) *side {
	return &side{
		name: name, verify: p.holdsSource(model, hours),
		prepare: func(int) (command, error) {
			return c, p.bench.exec("set client_min_messages = warning",
				"drop schema analytics cascade; create schema analytics; create table analytics."+model+" (like raw.event)")
		},
	}
}

// holdsSource verifies that a model's table has the rows of the source's first hours.
func (p *dbtProject) holdsSource(model string, hours int) func(string) error {
	const digest = "select count(*), sum(event_id), sum(amount), sum(length(channel)), max(happened_at), max(_partition_hourly) from "
	return func(string) error {
		expected, err := p.bench.query(digest + "raw.event where happened_at < '" + hour(hours) + "'")
		if err != nil {
			return err
		}
		found, err := p.bench.query(digest + "analytics." + model)
		if err == nil && found != expected {
			err = fmt.Errorf("its rows sum up to %s, and the source's to %s", found, expected)
		}
		return err
	}
}

// selfCheck has dbtpart check a model's SQL against dbt's, which it does once for each manifest.
func (p *dbtProject) selfCheck(model string) error {
	_, err := p.bench.execute(p.dbtpart("run", "--select", model, "--partition", hour(0)))
	return err
}
