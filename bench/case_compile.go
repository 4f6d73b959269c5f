package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const week = 7 * day

// treeWriter is a side that writes a tree of SELECTs.
type treeWriter struct {
	side
	out string
}

// writing returns a side whose command must write so many SELECTs. Each round has a new
// folder and none is deleted meanwhile, since that slows a file system down for a while.
func (b *bench) writing(name string, selects int, into func(out string, round int) (command, error)) *treeWriter {
	w := &treeWriter{}
	w.side = side{
		name: name,
		prepare: func(round int) (c command, err error) {
			if w.out, err = os.MkdirTemp(b.scratch, "tree"); err != nil {
				return c, err
			}
			b.trees = append(b.trees, w.out)
			if c, err = into(w.out, round); err == nil {
				_, err = b.execute(command{words: []string{"sync"}})
			}
			return c, err
		},
		verify: func(string) error { return holdsFiles(filepath.Join(w.out, "compiled"), selects) },
	}
	return w
}

func holdsFiles(root string, expected int) error {
	found := 0
	err := filepath.WalkDir(root, func(_ string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found++
		}
		return err
	})
	if err == nil && found != expected {
		err = fmt.Errorf("%s holds %d files, not %d", root, found, expected)
	}
	return err
}

func (p *dbtProject) compileInto(out string, from, count int) command {
	return p.dbtpart("compile", "--out", out).with(hours(from, count)...)
}

func (p *dbtProject) compiling(name string, models, count int) *treeWriter {
	return p.bench.writing(name, models*count, func(out string, _ int) (command, error) { return p.compileInto(out, 0, count), nil })
}

func measureCompile(b *bench) ([]row, error) {
	p, err := b.grown(grownModels)
	if err == nil {
		err = b.freshDatabase(loadImpressions)
	}
	if err != nil {
		return nil, err
	}
	const partitions = hourlyModels * week
	fresh := p.compiling("compile", hourlyModels, week)
	copied := b.writing("cp -r", partitions, func(out string, _ int) (command, error) { return p.command("cp", "-r", fresh.out+"/.", out), nil })
	// Each round has other vars, as each hour has, so dbt cannot use its parse cache.
	dbt := b.writing("dbt compile", hourlyModels, func(out string, round int) (command, error) {
		return p.command(slices.Concat([]string{"dbt", "compile", "--target-path", out, "--vars", hourVars(round), "--indirect-selection", "empty", "--select"}, hourlyNames())...), nil
	})
	if err := b.race(3, &fresh.side, &copied.side, &dbt.side); err != nil {
		return nil, err
	}

	over := func(from int) func(string, int) (command, error) {
		return func(out string, _ int) (command, error) {
			_, err := b.execute(p.compileInto(out, from, week))
			return p.compileInto(out, 0, week), err
		}
	}
	same, other := b.writing("compile over the same week", partitions, over(0)), b.writing("compile over another week", partitions, over(week))
	// These delete files, so they come after the others.
	if err := b.race(3, &same.side, &other.side); err != nil {
		return nil, err
	}
	return []row{
		{"`compile`, a week of hours of 200 models: 33,600 partitions", fresh.time(), "`dbt compile`, one hour of them", dbt.time(), atMost(0.1)},
		{"The same, per partition", fresh.timeScaled(1.0 / partitions), "`dbt compile`", dbt.timeScaled(1.0 / hourlyModels), timesFaster(2000)},
		{"The same", fresh.time(), "`cp -r` of its output", copied.time(), atMost(1.5)},
		{"The same, peak memory", fresh.memory(), "the limit", megabytes(300e6), atMost(1)},
		{"The same, over that week's tree", same.time(), "`cp -r`", copied.time(), atMost(1.5)},
		{"The same, over another week's tree, which it deletes", other.time(), "`cp -r`", copied.time(), target{}},
	}, nil
}
