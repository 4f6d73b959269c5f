package main

import "fmt"

const day = 24

func measureMorePartitions(b *bench) ([]row, error) {
	p, err := b.grown(grownModels)
	if err != nil {
		return nil, err
	}
	few, many := p.compiling("3 days", hourlyModels, 3*day), p.compiling("30 days", hourlyModels, 30*day)
	if err := b.race(3, &few.side, &many.side); err != nil {
		return nil, err
	}
	return []row{
		{"`compile`, 30 days: 144,000 partitions", many.time(), "3 days", few.time(), atMost(12)},
		{"The same, peak memory", many.memory(), "3 days", few.memory(), target{}},
	}, nil
}

func measureLongerSQL(b *bench) ([]row, error) {
	p, err := b.eventsProject()
	if err != nil {
		return nil, err
	}
	padded := func(count int) *treeWriter {
		return b.writing(fmt.Sprint(count, " partitions"), count, func(out string, _ int) (command, error) {
			return p.compileInto(out, 0, count).with("--select", "padded", "--vars", "{width: 100000}"), nil
		})
	}
	short, long := padded(200), padded(2000)
	if err := b.race(3, &short.side, &long.side); err != nil {
		return nil, err
	}
	// When the collector runs moves the peak of so small a process by a few MB.
	return []row{{"`compile`, peak memory for 400 MB of SQL", long.memory(), "40 MB of SQL", short.memory(), atMost(1.5)}}, nil
}

func measureMoreModels(b *bench) ([]row, error) {
	small, err := b.grown(grownModels)
	if err != nil {
		return nil, err
	}
	large, err := b.grown(10 * grownModels)
	if err != nil {
		return nil, err
	}
	listFew, listMany := listing(small, "ls, 2,000 models", hourlyModels), listing(large, "ls, 20,000 models", 10*hourlyModels)
	if err := b.race(7, listFew, listMany); err != nil {
		return nil, err
	}
	few, many := small.compiling("compile, 2,000 models", hourlyModels, day), large.compiling("compile, 20,000 models", 10*hourlyModels, day)
	if err := b.race(3, &few.side, &many.side); err != nil {
		return nil, err
	}
	return []row{
		{"`compile`, a day of hours in a project of 20,000 models", many.time(), "2,000 models", few.time(), atMost(12)},
		{"`ls`, 20,000 models", listMany.time(), "2,000 models", listFew.time(), atMost(12)},
	}, nil
}
