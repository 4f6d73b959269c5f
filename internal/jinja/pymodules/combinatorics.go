package pymodules

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// selections yields one item of each pool for the indexes, which advance then moves on, until it cannot.
func selections(th *jinja.Thread, pools [][]jinja.Value, indexes []int, advance func() bool) next {
	started := false
	return func() (jinja.Value, bool, error) {
		if started && !advance() {
			return exhausted()
		}
		started = true
		row := make(jinja.Tuple, len(pools))
		for i, pool := range pools {
			if indexes[i] >= len(pool) {
				return exhausted()
			}
			row[i] = pool[indexes[i]]
		}
		return row, true, reserveItems(th, len(indexes))
	}
}

func product(th *jinja.Thread, args jinja.Args) (next, error) {
	keyword, err := cutKeyword(args, "product", "repeat")
	if err != nil {
		return nil, err
	}
	times, err := sizeArg(th, keyword, 1)
	if err != nil {
		return nil, err
	}
	pools := make([][]jinja.Value, len(args.Positional))
	for i := 0; i < len(pools) && times > 0; i++ {
		if pools[i], err = th.Collect(args.Positional[i]); err != nil {
			return nil, err
		}
	}
	if err := reserveItems(th, len(pools)*times); err != nil {
		return nil, err
	}
	pools = slices.Repeat(pools, times)
	indexes := make([]int, len(pools))
	return selections(th, pools, indexes, func() bool {
		for i := len(indexes) - 1; i >= 0; i-- {
			indexes[i]++
			if indexes[i] < len(pools[i]) {
				return true
			}
			indexes[i] = 0
		}
		return false
	}), nil
}

// combinations makes tuples whose indexes rise by at least gap.
func combinations(gap int) generator {
	return func(th *jinja.Thread, args jinja.Args) (next, error) {
		bound, err := args.Bind("combinations", "iterable", "r")
		if err != nil {
			return nil, err
		}
		pool, size, err := poolAndSize(th, bound[0], bound[1])
		if err != nil {
			return nil, err
		}
		indexes := make([]int, size)
		restartFrom := func(i, index int) {
			for ; i < size; i, index = i+1, index+gap {
				indexes[i] = index
			}
		}
		restartFrom(0, 0)
		return selections(th, slices.Repeat([][]jinja.Value{pool}, size), indexes, func() bool {
			for i := size - 1; i >= 0; i-- {
				if indexes[i]+1+(size-1-i)*gap < len(pool) {
					restartFrom(i, indexes[i]+1)
					return true
				}
			}
			return false
		}), nil
	}
}

func permutations(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := args.Bind("permutations", "iterable", "r?")
	if err != nil {
		return nil, err
	}
	r := bound[1]
	if isNone(r) {
		r = nil
	}
	pool, size, err := poolAndSize(th, bound[0], r)
	if err != nil || size > len(pool) {
		return exhausted, err
	}
	indexes := make([]int, len(pool))
	for i := range indexes {
		indexes[i] = i
	}
	return selections(th, slices.Repeat([][]jinja.Value{pool}, size), indexes, func() bool {
		// With the unused indexes descending, the next full permutation changes a used one.
		slices.Reverse(indexes[size:])
		i := len(indexes) - 2
		for i >= 0 && indexes[i] > indexes[i+1] {
			i--
		}
		if i < 0 {
			return false
		}
		j := len(indexes) - 1
		for indexes[j] < indexes[i] {
			j--
		}
		indexes[i], indexes[j] = indexes[j], indexes[i]
		slices.Reverse(indexes[i+1:])
		return true
	}), nil
}

func poolAndSize(th *jinja.Thread, iterable, r jinja.Value) (pool []jinja.Value, size int, err error) {
	if pool, err = th.Collect(iterable); err != nil {
		return nil, 0, err
	}
	size, err = sizeArg(th, r, len(pool))
	return pool, size, err
}
