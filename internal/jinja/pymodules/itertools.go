package pymodules

import (
	"math"
	"slices"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

var itertoolsModule = &module{name: "itertools", members: builtins(map[string]function{
	"count":                         lazy("count", count),
	"cycle":                         lazy("cycle", cycle),
	"repeat":                        lazy("repeat", repeat),
	"accumulate":                    lazy("accumulate", accumulate),
	"chain":                         lazy("chain", chain),
	"compress":                      lazy("compress", compress),
	"islice":                        lazy("islice", islice),
	"starmap":                       lazy("starmap", starmap),
	"zip_longest":                   lazy("zip_longest", zipLongest),
	"product":                       lazy("product", product),
	"permutations":                  lazy("permutations", permutations),
	"combinations":                  lazy("combinations", combinations(1)),
	"combinations_with_replacement": lazy("combinations_with_replacement", combinations(0)),
	"tee":                           tee,
}, members{})}

type (
	next      = func() (jinja.Value, bool, error)
	generator = func(th *jinja.Thread, args jinja.Args) (next, error)
)

func lazy(name string, start generator) function {
	return func(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
		advance, err := start(th, args)
		if err != nil {
			return nil, err
		}
		return jinja.NewIterator(name, advance), nil
	}
}

func exhausted() (jinja.Value, bool, error) { return nil, false, nil }

// reserveItems charges the thread for holding n more values.
func reserveItems(th *jinja.Thread, n int) error {
	const bytesPerItem = 16
	if err := th.ReserveText(min(n, math.MaxInt32) * bytesPerItem); err != nil {
		return err
	}
	return th.Step(n)
}

// sizeArg reads a count of items to hold.
func sizeArg(th *jinja.Thread, v jinja.Value, fallback int) (int, error) {
	n, err := intArg(v, fallback)
	if err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, valueErrorf("a count cannot be negative")
	}
	return n, reserveItems(th, n)
}

// cutKeyword takes the one keyword that a variadic function has.
func cutKeyword(args jinja.Args, function, name string) (jinja.Value, error) {
	bound, err := jinja.Args{Keywords: args.Keywords}.Bind(function, name+"?")
	if err != nil {
		return nil, err
	}
	return bound[0], nil
}

func count(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := args.Bind("count", "start?", "step?")
	if err != nil {
		return nil, err
	}
	numbers := []jinja.Value{jinja.Int(0), jinja.Int(1)}
	for i, v := range bound {
		switch v.(type) {
		case nil:
		case jinja.Int, jinja.Float, jinja.BigInt:
			numbers[i] = v
		default:
			return nil, jinja.Unsupportedf("count() of a %s", v.Type())
		}
	}
	return func() (v jinja.Value, ok bool, err error) {
		v = numbers[0]
		numbers[0], err = th.Binary("+", v, numbers[1])
		return v, err == nil, err
	}, nil
}

// A replay keeps what an iterator gave, for those who read it again.
type replay struct {
	th     *jinja.Thread
	source next
	items  []jinja.Value
}

func newReplay(th *jinja.Thread, iterable jinja.Value) (*replay, error) {
	source, err := th.Iterate(iterable)
	return &replay{th: th, source: source}, err
}

// reader returns an iterator from the first item on.
func (r *replay) reader() next {
	i := 0
	return func() (jinja.Value, bool, error) {
		if i == len(r.items) {
			v, ok, err := r.source()
			if !ok || err != nil {
				return nil, false, err
			}
			r.items = append(r.items, v)
			if len(r.items) == cap(r.items) {
				if err := reserveItems(r.th, len(r.items)); err != nil {
					return nil, false, err
				}
			}
		}
		i++
		return r.items[i-1], true, nil
	}
}

func cycle(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := bindPositional(args, "cycle", "iterable")
	if err != nil {
		return nil, err
	}
	r, err := newReplay(th, bound[0])
	round := r.reader()
	return func() (jinja.Value, bool, error) {
		if v, ok, err := round(); ok || err != nil {
			return v, ok, err
		}
		round = r.reader()
		return round()
	}, err
}

func tee(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := bindPositional(args, "tee", "iterable", "n?")
	if err != nil {
		return nil, err
	}
	n, err := sizeArg(th, bound[1], 2)
	if err != nil || n == 0 {
		return jinja.Tuple{}, err
	}
	if bound[0].Type() == "_tee" {
		return nil, jinja.Unsupportedf("tee() of a tee, which Python versions share differently")
	}
	r, err := newReplay(th, bound[0])
	readers := make(jinja.Tuple, n)
	for i := range readers {
		readers[i] = jinja.NewIterator("_tee", r.reader())
	}
	return readers, err
}

func repeat(_ *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := args.Bind("repeat", "object", "times?")
	if err != nil {
		return nil, err
	}
	left, err := intArg(bound[1], math.MaxInt)
	return func() (jinja.Value, bool, error) {
		if left <= 0 {
			return exhausted()
		}
		left--
		return bound[0], true, nil
	}, err
}

func accumulate(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := args.Bind("accumulate", "iterable", "func?", "initial?")
	if err != nil {
		return nil, err
	}
	if len(args.Positional) > 2 {
		return nil, typeErrorf("accumulate() takes initial only as a keyword")
	}
	source, err := th.Iterate(bound[0])
	var total jinja.Value
	return func() (jinja.Value, bool, error) {
		if total == nil && !isAbsent(bound[2]) {
			total = bound[2]
			return total, true, nil
		}
		v, ok, err := source()
		switch {
		case !ok || err != nil:
			return nil, false, err
		case total == nil:
			total = v
		case isAbsent(bound[1]):
			total, err = th.Binary("+", total, v)
		default:
			total, err = th.Call(bound[1], jinja.Args{Positional: []jinja.Value{total, v}})
		}
		return total, err == nil, err
	}, err
}

func chain(th *jinja.Thread, args jinja.Args) (next, error) {
	if len(args.Keywords) > 0 {
		return nil, typeErrorf("chain() takes no keyword arguments")
	}
	source, rest := exhausted, args.Positional
	return func() (jinja.Value, bool, error) {
		for {
			v, ok, err := source()
			if ok || err != nil || len(rest) == 0 {
				return v, ok, err
			}
			following, err := th.Iterate(rest[0])
			if err != nil {
				return nil, false, err
			}
			source, rest = following, rest[1:]
		}
	}, nil
}

func iterateAll(th *jinja.Thread, iterables []jinja.Value) (sources []next, err error) {
	sources = make([]next, len(iterables))
	for i, iterable := range iterables {
		if sources[i], err = th.Iterate(iterable); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func compress(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := args.Bind("compress", "data", "selectors")
	if err != nil {
		return nil, err
	}
	sources, err := iterateAll(th, bound)
	return func() (jinja.Value, bool, error) {
		for {
			var pair [2]jinja.Value
			for i, source := range sources {
				v, ok, err := source()
				if !ok || err != nil {
					return nil, false, err
				}
				pair[i] = v
			}
			if selected, err := jinja.Truth(pair[1]); selected || err != nil {
				return pair[0], err == nil, err
			}
		}
	}, err
}

func islice(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := bindPositional(args, "islice", "iterable", "start", "stop?", "step?")
	if err != nil {
		return nil, err
	}
	given := bound[1:]
	if bound[2] == nil {
		given = []jinja.Value{nil, bound[1]}
	}
	bounds := [...]int{0, math.MaxInt, 1}
	for i, v := range given {
		if !isAbsent(v) {
			if bounds[i], err = intArg(v, 0); err != nil || bounds[i] < 0 || bounds[2] == 0 {
				return nil, valueErrorf("islice() needs None or integers that are not negative, and a positive step")
			}
		}
	}
	source, err := th.Iterate(bound[0])
	position, wanted, stop, step := 0, bounds[0], bounds[1], bounds[2]
	return func() (jinja.Value, bool, error) {
		for ; position < wanted; position++ {
			if _, ok, err := source(); !ok || err != nil {
				return nil, false, err
			}
		}
		if position >= stop {
			return exhausted()
		}
		position, wanted = position+1, wanted+min(step, stop-wanted)
		return source()
	}, err
}

func starmap(th *jinja.Thread, args jinja.Args) (next, error) {
	bound, err := bindPositional(args, "starmap", "function", "iterable")
	if err != nil {
		return nil, err
	}
	source, err := th.Iterate(bound[1])
	return func() (jinja.Value, bool, error) {
		v, ok, err := source()
		if !ok || err != nil {
			return nil, false, err
		}
		arguments, err := th.Collect(v)
		if err == nil {
			v, err = th.Call(bound[0], jinja.Args{Positional: arguments})
		}
		return v, err == nil, err
	}, err
}

func zipLongest(th *jinja.Thread, args jinja.Args) (next, error) {
	fill, err := cutKeyword(args, "zip_longest", "fillvalue")
	if err != nil {
		return nil, err
	}
	if fill == nil {
		fill = jinja.None
	}
	sources, err := iterateAll(th, args.Positional)
	return func() (jinja.Value, bool, error) {
		row, anyLeft := slices.Repeat(jinja.Tuple{fill}, len(sources)), false
		for i, source := range sources {
			if v, ok, err := source(); err != nil {
				return nil, false, err
			} else if ok {
				row[i], anyLeft = v, true
			}
		}
		return row, anyLeft, reserveItems(th, len(row))
	}, err
}
