package main

import (
	"errors"
	"path/filepath"
)

func measureScopedTests(b *bench) ([]row, error) {
	const count, tests = 720, 4
	p, err := b.events(count, 5000)
	if err != nil {
		return nil, err
	}
	// One row of the last hour fails all four tests, so each side shows that it looked.
	err = b.exec(`create table analytics.tested as select event_id, event_id / 2 as parent_id, _partition_hourly, channel, amount from raw.event;
		insert into analytics.tested values (0, -1, '` + hour(count-1) + `', 'fax', null)`)
	if err == nil {
		_, err = b.execute(p.dbt("compile", "--select", "tested", "--vars", hourVars(0)))
	}
	suite := filepath.Join(b.scratch, "suite.sql")
	if err == nil {
		err = joinFiles(suite, p.path(peerTarget, "compiled/bench/models/schema.yml/*.sql"), ";\n")
	}
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, index := range []struct {
		column, work string
		target       target
	}{
		{"_partition_hourly", "`test`, one hour of 30 days and 3.6 million rows, with an index on the hour", timesFaster(10)},
		{"event_id", "The same, with an index on the key too", timesFaster(10)},
	} {
		scoped := &side{
			name: "test", warmUp: true,
			prepare: always(p.dbtpart("test", "--select", "tested", "--partition", hour(count-1), "--threads", "1", "--log-format", "json").exiting(1)),
			verify:  prints(`"scoped":true,"state":"fail","rows":1,`, tests),
		}
		whole := &side{name: "psql", prepare: always(psql(b.database, "-f", suite)), verify: prints("\n", tests)}
		err := b.exec("create index on analytics.tested ("+index.column+")", "vacuum analyze analytics.tested")
		if err = errors.Join(err, b.race(3, scoped, whole)); err != nil {
			return rows, err
		}
		rows = append(rows, row{index.work, scoped.time(), "psql, dbt's whole tests", whole.time(), index.target})
	}
	return rows, nil
}
