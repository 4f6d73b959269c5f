package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func listing(p *dbtProject, name string, hourly int) *side {
	return &side{name: name, warmUp: true, prepare: always(p.dbtpart("ls")), verify: prints(" evaluated", hourly)}
}

func measureReading(b *bench) ([]row, error) {
	p, err := b.grown(grownModels)
	if err != nil {
		return nil, err
	}
	// In the earlier manifest, the models of one shape read an hour less.
	manifest, err := os.ReadFile(p.path(manifestFile))
	if err != nil {
		return nil, err
	}
	state := filepath.Join(b.scratch, "state", "manifest.json")
	if err := writeFile(state, strings.ReplaceAll(string(manifest), "timedelta(hours=12)", "timedelta(hours=11)")); err != nil {
		return nil, err
	}
	changed := hourlyModels / len(hourlyShapes)

	ls := listing(p, "ls", hourlyModels)
	show := &side{name: "show", prepare: always(p.dbtpart("show", "--select", modelName(0), "--partition", hour(10))), verify: prints(hour(10), 1)}
	check := &side{name: "check", prepare: always(p.dbtpart("check")), verify: prints(fmt.Sprint(hourlyModels, " "), 1)}
	diff := &side{name: "diff", prepare: always(p.dbtpart("diff", "--state", state).exiting(1)), verify: prints("\n+where _partition_hourly >", changed)}
	// A model and its two tests, and the table that they read.
	jq := &side{name: "jq", prepare: always(p.command("jq", ".nodes|length", manifestFile)), verify: prints(fmt.Sprintln(3*grownModels+1), 1)}
	if err := b.race(11, ls, show, check, diff, jq); err != nil {
		return nil, err
	}
	peer := fmt.Sprintf("jq on its %s manifest", megabytes(int64(len(manifest))))
	return []row{
		{"`ls`, 2,000 models", ls.time(), peer, jq.time(), atMost(0.3)},
		{"`show`, one of them", show.time(), "jq", jq.time(), atMost(0.3)},
		{"`check`", check.time(), "jq", jq.time(), atMost(1)},
		{fmt.Sprintf("`diff`, with %d models changed", changed), diff.time(), "jq", jq.time(), atMost(1)},
	}, nil
}
