package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

// Binary applies one of Python's operators +, -, *, /, //, % and **.
func (th *Thread) Binary(op string, a, b Value) (Value, error) {
	if isNumber(a) && isNumber(b) {
		return th.arithmetic(op, a, b)
	}
	if v, err := th.containerBinary(op, a, b); v != nil || err != nil {
		return v, err
	}
	if u, ok := a.(Undefined); ok {
		return nil, u.Err()
	}
	if host, ok := a.(Arithmetic); ok && op != "**" {
		if v, err := host.Binary(op, b, false); v != nil || err != nil {
			return v, err
		}
	}
	if u, ok := b.(Undefined); ok {
		return nil, u.Err()
	}
	if host, ok := b.(Arithmetic); ok && op != "**" {
		if v, err := host.Binary(op, a, true); v != nil || err != nil {
			return v, err
		}
	}
	known := func(v Value) bool {
		_, ok := v.(Arithmetic)
		return ok && op != "**" || isData(v)
	}
	if !known(a) || !known(b) {
		return nil, Unsupportedf("%s between a %s and a %s", op, a.Type(), b.Type())
	}
	return nil, typeErrorf("unsupported operand type(s) for %s: '%s' and '%s'", op, a.Type(), b.Type())
}

// containerBinary returns nil for operands that it has no rule for.
func (th *Thread) containerBinary(op string, a, b Value) (Value, error) {
	switch op {
	case "+":
		return th.concatenate(a, b)
	case "*":
		if isNumber(a) {
			a, b = b, a
		}
		return th.repeat(a, b)
	case "%":
		if _, ok := a.(Markup); ok {
			return nil, Unsupportedf("%% on the result of tojson or escape")
		}
		if format, ok := AsString(a); ok {
			return th.percentFormat(format, b)
		}
	case "-":
		_, setA := a.(*set)
		_, setB := b.(*set)
		if setA && setB || isSetLike(a) && !setA || isSetLike(b) && !setB && !isUndefined(a) {
			return th.subtractSets(a, b)
		}
	}
	return nil, nil
}

func (th *Thread) concatenate(a, b Value) (Value, error) {
	if x, ok := AsString(a); ok {
		y, ok := AsString(b)
		if !ok {
			return nil, nil
		}
		_, markupA := a.(Markup)
		_, markupB := b.(Markup)
		if markupA || markupB {
			x, y = escapeUnlessMarkup(a, x), escapeUnlessMarkup(b, y)
			return Markup(x + y), th.reserveScanned(len(x) + len(y))
		}
		if err := th.ReserveText(len(x) + len(y)); err != nil {
			return nil, err
		}
		return Str(x + y), nil
	}
	x, okA := sequenceItems(a)
	y, okB := sequenceItems(b)
	if !okA || !okB || a.Type() != b.Type() {
		return nil, nil
	}
	if err := th.reserveItems(len(x) + len(y)); err != nil {
		return nil, err
	}
	return sameSequence(a, slices.Concat(x, y)), nil
}

func (th *Thread) repeat(v, times Value) (Value, error) {
	s, isText := AsString(v)
	items, isSequence := sequenceItems(v)
	if !isText && !isSequence || !isNumber(times) {
		return nil, nil
	}
	n, err := optionalInt(times, 0)
	if err != nil {
		return nil, err
	}
	n = max(n, 0)
	if isText {
		if err := th.ReserveText(saturatedProduct(len(s), n)); err != nil {
			return nil, err
		}
		return sameKind(v, strings.Repeat(s, n)), nil
	}
	if err := th.reserveItems(saturatedProduct(len(items), n)); err != nil {
		return nil, err
	}
	return sameSequence(v, slices.Repeat(items, n)), nil
}

// saturatedProduct multiplies two sizes, and stops beyond every limit.
func saturatedProduct(a, b int) int {
	return int(min(int64(a)*int64(b), 1<<29))
}

// unary applies "-", "+" or "abs".
func unary(op string, v Value) (Value, error) {
	switch v := v.(type) {
	case Float:
		if op == "-" || op == "abs" && math.Signbit(float64(v)) {
			return -v, nil
		}
		return v, nil
	case Int, Bool, BigInt:
		n, small := asInt(v)
		switch negate := op == "-" || op == "abs" && compareNumbers(v, Int(0)) < 0; {
		case small && !negate:
			return Int(n), nil
		case small && n != math.MinInt64:
			return Int(-n), nil
		case negate:
			return NewInt(new(big.Int).Neg(toBig(v))), nil
		}
		return v, nil
	case Undefined:
		return nil, v.Err()
	case Unary:
		if result, err := v.Unary(op); result != nil || err != nil {
			return result, err
		}
	default:
		if !isData(v) {
			return nil, Unsupportedf("unary %s of a %s", op, v.Type())
		}
	}
	return nil, typeErrorf("bad operand type for unary %s: '%s'", op, v.Type())
}
