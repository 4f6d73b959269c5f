package main

func measureMorePartitions(b *bench) ([]row, error) {
	p, err := b.grown(grownModels)
	if err != nil {
		return nil, err
	}
	one, ten := p.compiling("one week", hourlyModels, week), p.compiling("ten weeks", hourlyModels, 10*week)
	if err := b.race(3, &one.side, &ten.side); err != nil {
		return nil, err
	}
	return []row{
		{"`compile`, ten weeks: 336,000 partitions", ten.time(), "one week", one.time(), atMost(12)},
		{"The same, peak memory", ten.memory(), "one week", one.memory(), atMost(1.5)},
	}, nil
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
	const day = 24
	few, many := small.compiling("compile, 2,000 models", hourlyModels, day), large.compiling("compile, 20,000 models", 10*hourlyModels, day)
	listFew, listMany := listing(small, "ls, 2,000 models", hourlyModels), listing(large, "ls, 20,000 models", 10*hourlyModels)
	if err := b.race(5, listFew, listMany, &few.side, &many.side); err != nil {
		return nil, err
	}
	return []row{
		{"`compile`, a day of hours in a project of 20,000 models", many.time(), "2,000 models", few.time(), atMost(12)},
		{"`ls`, 20,000 models", listMany.time(), "2,000 models", listFew.time(), atMost(12)},
	}, nil
}
