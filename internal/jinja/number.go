package jinja

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

var (
	errIntSize      = limitf("an integer has more than %d bits", maxIntBits)
	errZeroDivision = Errorf("ZeroDivisionError", "division by zero")
	errFloatRange   = Errorf("OverflowError", "the number is too large for a float")
)

func checkedInt(n *big.Int) (Value, error) {
	if n.BitLen() > maxIntBits {
		return nil, errIntSize
	}
	return NewInt(n), nil
}

// toBig converts an int or a bool.
func toBig(v Value) *big.Int {
	if b, ok := v.(BigInt); ok {
		return b.n
	}
	n, _ := asInt(v)
	return big.NewInt(n)
}

// toFloat converts a number.
func toFloat(v Value) (float64, error) {
	switch v := v.(type) {
	case Float:
		return float64(v), nil
	case BigInt:
		f, _ := v.n.Float64()
		if math.IsInf(f, 0) {
			return f, errFloatRange
		}
		return f, nil
	}
	n, _ := asInt(v)
	return float64(n), nil
}

// truncate is Python's int() of a number.
func truncate(v Value) (Value, error) {
	if n, ok := asInt(v); ok {
		return Int(n), nil
	}
	f, ok := v.(Float)
	switch {
	case !ok:
		return v, nil
	case math.IsNaN(float64(f)):
		return nil, valueErrorf("cannot convert float NaN to integer")
	case math.IsInf(float64(f), 0):
		return nil, Errorf("OverflowError", "cannot convert float infinity to integer")
	}
	n, _ := big.NewFloat(float64(f)).Int(nil)
	return NewInt(n), nil
}

func (th *Thread) arithmetic(op string, a, b Value) (Value, error) {
	if x, ok := asInt(a); ok {
		if y, ok := asInt(b); ok {
			if v := smallArithmetic(op, x, y); v != nil {
				return v, nil
			}
		}
	}
	_, floatA := a.(Float)
	_, floatB := b.(Float)
	if !floatA && !floatB && (op != "**" || toBig(b).Sign() >= 0) {
		return th.bigArithmetic(op, toBig(a), toBig(b))
	}
	x, err := toFloat(a)
	if err != nil {
		return nil, err
	}
	y, err := toFloat(b)
	if err != nil {
		return nil, err
	}
	if op == "**" {
		th.steps += 100
		return floatPower(x, y)
	}
	return floatArithmetic(op, x, y)
}

// smallArithmetic returns nil where 64 bits might not do.
func smallArithmetic(op string, x, y int64) Value {
	fits := func(bits int) bool { return max(x, y) < 1<<bits && min(x, y) > -1<<bits }
	switch {
	case !fits(62):
	case op == "+":
		return Int(x + y)
	case op == "-":
		return Int(x - y)
	case op == "*" && fits(31):
		return Int(x * y)
	case y == 0:
	case op == "/" && fits(53):
		return Float(float64(x) / float64(y))
	case op == "//" || op == "%":
		quotient, remainder := x/y, x%y
		if remainder != 0 && (remainder < 0) != (y < 0) {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == "%" {
			return Int(remainder)
		}
		return Int(quotient)
	}
	return nil
}

func (th *Thread) bigArithmetic(op string, x, y *big.Int) (Value, error) {
	result := new(big.Int)
	defer func() {
		bits := x.BitLen() + y.BitLen() + result.BitLen()
		th.steps += 4 + bits/32
	}()
	switch op {
	case "+":
		return checkedInt(result.Add(x, y))
	case "-":
		return checkedInt(result.Sub(x, y))
	case "*":
		return checkedInt(result.Mul(x, y))
	case "**":
		if x.BitLen() > 1 && (y.BitLen() > 16 || int64(x.BitLen()-1)*y.Int64() > maxIntBits) {
			return nil, errIntSize
		}
		return checkedInt(result.Exp(x, y, nil))
	}
	if y.Sign() == 0 {
		return nil, errZeroDivision
	}
	if op == "/" {
		th.steps += (x.BitLen() + y.BitLen()) / 4
		f, err := ratToFloat(new(big.Rat).SetFrac(x, y), (x.Sign() < 0) != (y.Sign() < 0))
		return f, err
	}
	_, remainder := result.QuoRem(x, y, new(big.Int))
	if remainder.Sign() == -y.Sign() {
		result.Sub(result, big.NewInt(1))
		remainder.Add(remainder, y)
	}
	if op == "%" {
		return NewInt(remainder), nil
	}
	return NewInt(result), nil
}

// ratToFloat rounds r. negative gives a zero its sign.
func ratToFloat(r *big.Rat, negative bool) (Value, error) {
	f, _ := r.Float64()
	if math.IsInf(f, 0) {
		return nil, errFloatRange
	}
	if negative {
		f = math.Copysign(f, -1)
	}
	return Float(f), nil
}

func floatArithmetic(op string, x, y float64) (Value, error) {
	switch {
	case op == "+":
		return Float(x + y), nil
	case op == "-":
		return Float(x - y), nil
	case op == "*":
		return Float(x * y), nil
	case y == 0:
		return nil, errZeroDivision
	case op == "/":
		return Float(x / y), nil
	}
	remainder := math.Mod(x, y)
	quotient := (x - remainder) / y
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if (remainder < 0) != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	switch floor := math.Floor(quotient); {
	case op == "%":
		return Float(remainder), nil
	case quotient == 0:
		return Float(math.Copysign(0, x/y)), nil
	case quotient-floor > 0.5:
		return Float(floor + 1), nil
	default:
		return Float(floor), nil
	}
}

// floatPower gives only results on which every C library agrees: it works in
// high precision, and refuses what lies near the middle between two floats.
func floatPower(x, y float64) (Value, error) {
	const precision, maxExponent = 256, 2048
	inexact := Unsupportedf("%s ** %s, whose last digit depends on the C library", formatFloat(x), formatFloat(y))
	switch {
	case x == 0 && y < 0 && isFinite(y):
		return nil, errZeroDivision
	case x == 0 || x == 1 || y == 0 || !isFinite(x) || !isFinite(y):
		return Float(math.Pow(x, y)), nil
	case math.Abs(y) > maxExponent || 2*y != math.Trunc(2*y) || x < 0 && y != math.Trunc(y):
		return nil, inexact
	}
	number := func(f float64) *big.Float { return new(big.Float).SetPrec(precision).SetFloat64(f) }
	base, exponent, exact := number(x), int(math.Abs(y)), number(1)
	if y != math.Trunc(y) {
		exact.Sqrt(base)
	}
	for ; exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			exact.Mul(exact, base)
		}
		base.Mul(base, base)
	}
	if y < 0 {
		exact.Quo(number(1), exact)
	}
	f, _ := exact.Float64()
	if math.IsInf(f, 0) {
		return nil, errFloatRange
	}
	if math.Abs(f) < 0x1p-960 {
		return nil, inexact
	}
	distance, _ := exact.Sub(exact, number(f)).Float64()
	if spacing := math.Nextafter(f, math.Copysign(math.Inf(1), distance)) - f; distance/spacing > 0.47 {
		return nil, inexact
	}
	return Float(f), nil
}

// round is Python's round(). digits may be nil.
func round(v, digits Value) (Value, error) {
	if !isNumber(v) {
		return nil, notANumber(v)
	}
	f, isFloat := v.(Float)
	if isAbsent(digits) {
		if isFloat {
			v = Float(math.RoundToEven(float64(f)))
		}
		return truncate(v)
	}
	const maxDigits = 400
	n, err := optionalInt(digits, 0)
	switch {
	case err != nil:
		return nil, err
	case n < -maxDigits:
		return nil, Unsupportedf("rounding to more than %d places before the point", maxDigits)
	case !isFloat && n >= 0:
		return truncate(v)
	case isFloat && (n > maxDigits || !isFinite(float64(f))):
		return v, nil
	case isFloat && n >= 0:
		return parseFloat(strconv.FormatFloat(float64(f), 'f', n, 64))
	}
	exact, _ := exactNumber(v).Rat(nil)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-n)), nil)
	divisor := new(big.Int).Mul(exact.Denom(), unit)
	rounded, remainder := new(big.Int).DivMod(exact.Num(), divisor, new(big.Int))
	if half := remainder.Lsh(remainder, 1).Cmp(divisor); half > 0 || half == 0 && rounded.Bit(0) == 1 {
		rounded.Add(rounded, big.NewInt(1))
	}
	rounded.Mul(rounded, unit)
	if isFloat {
		return ratToFloat(new(big.Rat).SetInt(rounded), math.Signbit(float64(f)))
	}
	return checkedInt(rounded)
}

// notANumber is the error for a value where Python needs a number.
func notANumber(v Value) error {
	if !isData(v) {
		return Unsupportedf("a %s as a number", v.Type())
	}
	return typeErrorf("a number is required, not %s", v.Type())
}

// numeral strips text for int() or float(), and splits off its sign.
func numeral(text string) (digits string, negative bool, err error) {
	digits = strings.TrimFunc(text, func(r rune) bool { return isSpace(r) && (r < 0x1c || r > 0x1f) })
	if strings.ContainsFunc(digits, isForeignDigit) {
		return "", false, Unsupportedf("digits that are not ASCII in a number")
	}
	digits, negative = strings.CutPrefix(digits, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	return digits, negative, nil
}

// parseInt is Python's int(text, base).
func parseInt(text string, base int) (Value, error) {
	digits, negative, err := numeral(text)
	if err != nil {
		return nil, err
	}
	if prefixed := prefixBase(digits); prefixed != 0 && (base == 0 || base == prefixed) {
		digits, base = strings.TrimPrefix(digits[2:], "_"), prefixed
	}
	valid := base == 0 || base >= 2 && base <= 36
	if base == 0 {
		base = 10
		valid = !strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == ""
	}
	if !valid || digits == "" || scanDigits(digits, 0, base) < len(digits) {
		return nil, valueErrorf("invalid literal for int()")
	}
	v, err := digitsToInt(digits, base)
	if negative && err == nil {
		return unary("-", v)
	}
	return v, err
}

// scanDecimal returns the length of the unsigned Python float that s starts with.
func scanDecimal(s string) int {
	end := scanDigits(s, 0, 10)
	if end < len(s) && s[end] == '.' {
		if fraction := scanDigits(s, end+1, 10); fraction > 1 {
			end = fraction
		}
	}
	if end == 0 {
		return 0
	}
	return scanExponent(s, end)
}

// parseFloat is Python's float(text).
func parseFloat(text string) (Value, error) {
	digits, negative, err := numeral(text)
	if err != nil {
		return nil, err
	}
	named := strings.EqualFold(digits, "inf") || strings.EqualFold(digits, "infinity") || strings.EqualFold(digits, "nan")
	if !named && (digits == "" || scanDecimal(digits) < len(digits)) {
		return nil, valueErrorf("could not convert string to float")
	}
	f, _ := strconv.ParseFloat(strings.ReplaceAll(digits, "_", ""), 64) // too large gives inf, as in Python
	if negative {
		f = -f
	}
	return Float(f), nil
}
