package pymodules

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// A timedelta counts microseconds.
type timedelta int64

const (
	second timedelta = 1_000_000
	minute           = 60 * second
	hour             = 60 * minute
	day              = 24 * hour

	// Python allows 999,999,999 days. Within this bound, sums fit in 64 bits.
	maxDelta = 50_000_000 * day
)

var (
	errDeltaRange   = jinja.Unsupportedf("a timedelta of more than %d days", maxDelta/day)
	errZeroDivision = jinja.Errorf("ZeroDivisionError", "division of a timedelta by zero")
)

var timedeltaClass = &class[timedelta]{
	name:      "datetime.timedelta",
	construct: newTimedelta,
	statics:   members{"resolution": timedelta(1)},
	fields: map[string]func(timedelta) jinja.Value{
		"days":         func(d timedelta) jinja.Value { return jinja.Int(floorDiv(d, day)) },
		"seconds":      func(d timedelta) jinja.Value { return jinja.Int(floorMod(d, day) / second) },
		"microseconds": func(d timedelta) jinja.Value { return jinja.Int(floorMod(d, second)) },
	},
	methods: map[string]method[timedelta]{
		"total_seconds": getter(func(d timedelta) jinja.Value { return ratio(d, second) }),
	},
	unsupported: "min max",
}

func floorDiv(a, b timedelta) timedelta { return (a - floorMod(a, b)) / b }

func floorMod(a, b timedelta) timedelta {
	rest := a % b
	if rest != 0 && (rest < 0) != (b < 0) {
		rest += b
	}
	return rest
}

// ratio is a / b, correctly rounded.
func ratio(a, b timedelta) jinja.Float {
	if max(a, -a, b, -b) < 1<<53 {
		return jinja.Float(a) / jinja.Float(b)
	}
	quotient, _ := big.NewRat(int64(a), int64(b)).Float64()
	return jinja.Float(math.Copysign(quotient, float64(a)/float64(b)))
}

func (d timedelta) checked() (jinja.Value, error) {
	if max(d, -d) > maxDelta {
		return nil, errDeltaRange
	}
	return d, nil
}

// newTimedelta adds up floats in CPython's order, since that decides the rounding.
func newTimedelta(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("timedelta", "days?", "seconds?", "microseconds?", "milliseconds?", "minutes?", "hours?", "weeks?")
	if err != nil {
		return nil, err
	}
	units := [...]timedelta{day, second, 1, 1000, minute, hour, 7 * day}
	var total timedelta
	var leftover float64
	for _, i := range [...]int{2, 3, 1, 4, 5, 0, 6} {
		if bound[i] == nil {
			continue
		}
		var count, extra timedelta
		if amount, ok := bound[i].(jinja.Float); ok {
			whole, fraction := math.Modf(float64(amount))
			if !(math.Abs(whole) <= float64(maxDelta)) {
				return nil, errDeltaRange
			}
			micros, rest := math.Modf(fraction * float64(units[i]))
			count, extra, leftover = timedelta(whole), timedelta(micros), leftover+rest
		} else if n, err := intArg(bound[i], 0); err == nil {
			count = timedelta(n)
		} else {
			return nil, err
		}
		if limit := maxDelta / units[i]; count > limit || count < -limit {
			return nil, errDeltaRange
		}
		total += count*units[i] + extra
		if max(total, -total) > maxDelta {
			return nil, errDeltaRange
		}
	}
	rounded := math.Round(leftover)
	odd := float64(total & 1)
	if math.Abs(rounded-leftover) == 0.5 {
		rounded = 2*math.Round((leftover+odd)/2) - odd
	}
	return total + timedelta(rounded), nil
}

func (timedelta) Type() string { return "timedelta" }

func (d timedelta) Attr(name string) (jinja.Value, error) {
	return timedeltaClass.instanceAttr(d, name)
}

func (d timedelta) Truth() (bool, error) { return d != 0, nil }

func (d timedelta) HashKey() string { return "timedelta " + strconv.FormatInt(int64(d), 10) }

func (d timedelta) Equal(other jinja.Value) (bool, error) {
	e, ok := other.(timedelta)
	return ok && d == e, nil
}

func (d timedelta) Compare(other jinja.Value) (int, error) {
	e, ok := other.(timedelta)
	if !ok {
		return 0, typeErrorf("cannot order a timedelta and a %s", other.Type())
	}
	return cmp.Compare(d, e), nil
}

func (d timedelta) Str() (string, error) { return d.text(), nil }

func (d timedelta) text() string {
	rest := floorMod(d, day)
	text := fmt.Sprintf("%d:%02d:%02d", rest/hour, rest%hour/minute, rest%minute/second)
	if rest%second != 0 {
		text += fmt.Sprintf(".%06d", rest%second)
	}
	switch days := floorDiv(d, day); days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	default:
		return fmt.Sprintf("%d days, %s", days, text)
	}
}

func (d timedelta) Repr() (string, error) { return d.repr(), nil }

func (d timedelta) repr() string {
	var parts []string
	for _, name := range []string{"days", "seconds", "microseconds"} {
		if n := timedeltaClass.fields[name](d); n != jinja.Int(0) {
			parts = append(parts, fmt.Sprintf("%s=%d", name, n))
		}
	}
	return "datetime.timedelta(" + cmp.Or(strings.Join(parts, ", "), "0") + ")"
}

func (d timedelta) Unary(op string) (jinja.Value, error) {
	if op == "-" || op == "abs" && d < 0 {
		return -d, nil
	}
	return d, nil
}

func (d timedelta) Binary(op string, other jinja.Value, reversed bool) (jinja.Value, error) {
	switch other := other.(type) {
	case timedelta:
		if reversed {
			return other.combine(op, d)
		}
		return d.combine(op, other)
	case jinja.Int, jinja.Bool, jinja.BigInt, jinja.Float, flags:
		if op == "*" || !reversed && (op == "/" || op == "//") {
			return d.scale(op, other)
		}
	}
	return nil, nil
}

func (d timedelta) combine(op string, e timedelta) (jinja.Value, error) {
	switch {
	case op == "+":
		return (d + e).checked()
	case op == "-":
		return (d - e).checked()
	case op != "/" && op != "//" && op != "%":
		return nil, nil
	case e == 0:
		return nil, errZeroDivision
	case op == "/":
		return ratio(d, e), nil
	case op == "//":
		return jinja.Int(floorDiv(d, e)), nil
	}
	return floorMod(d, e), nil
}

func (d timedelta) scale(op string, number jinja.Value) (jinja.Value, error) {
	if factor, ok := number.(jinja.Float); ok {
		if op == "//" {
			return nil, nil
		}
		exact := new(big.Rat).SetFloat64(float64(factor))
		if exact == nil {
			return nil, valueErrorf("cannot scale a timedelta by %v", factor)
		}
		return d.scaleExactly(op, exact)
	}
	n, err := intArg(number, 0)
	switch {
	case err != nil:
		return nil, err
	case op == "*" && math.Abs(float64(d)*float64(n)) < float64(maxDelta):
		return d * timedelta(n), nil
	case op == "//" && n != 0:
		return floorDiv(d, timedelta(n)), nil
	}
	return d.scaleExactly(op, big.NewRat(int64(n), 1))
}

// scaleExactly multiplies or divides, and rounds half to even.
func (d timedelta) scaleExactly(op string, factor *big.Rat) (jinja.Value, error) {
	if op != "*" {
		if factor.Sign() == 0 {
			return nil, errZeroDivision
		}
		factor.Inv(factor)
	}
	factor.Mul(factor, big.NewRat(int64(d), 1))
	floor, rest := new(big.Int).DivMod(factor.Num(), factor.Denom(), new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(factor.Denom()); half > 0 || half == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	if floor.BitLen() > 62 {
		return nil, errDeltaRange
	}
	return timedelta(floor.Int64()).checked()
}
