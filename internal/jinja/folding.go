package jinja

import (
	"math"
	"slices"
)

// Jinja evaluates constant expressions as it compiles, and writes their repr()
// into Python source. In a few corners that changes the result. This file
// finds those corners, which are unsupported.

var errConstantNotFinite = Unsupportedf("a constant that is inf or nan, on which Jinja's compiler can fail")

// needsContext reports whether a filter is one that Jinja never folds.
func (e *filterExpr) needsContext() bool {
	switch e.name {
	case "map", "select", "reject", "selectattr", "rejectattr":
		return true
	}
	return e.operand == nil
}

// mayFold is false if Jinja certainly leaves e to run time.
func mayFold(e expr) bool {
	switch e := e.(type) {
	case *nameExpr, *callExpr:
		return false
	case *logicalExpr:
		return mayFold(e.left)
	case *condExpr:
		return mayFold(e.test)
	case *compareExpr:
		return mayFold(e.operands[0]) && mayFold(e.operands[1])
	case *filterExpr:
		if e.needsContext() {
			return false
		}
	}
	return allChildren(e, mayFold)
}

// mustFold is true if Jinja certainly folds e, given that e does not fail.
func mustFold(e expr) bool {
	if cond, ok := e.(*condExpr); ok && cond.otherwise == nil {
		return false
	}
	return mayFold(e) && allChildren(e, mustFold)
}

func allChildren(e expr, holds func(expr) bool) bool {
	all := true
	eachChild(e, func(child expr) { all = all && holds(child) })
	return all
}

// checkFinite refuses a folded inf or nan, which Jinja writes as a bare name.
func checkFinite(e expr, result Value) error {
	if f, ok := result.(Float); ok && !isFinite(float64(f)) && mayFold(e) {
		return errConstantNotFinite
	}
	return nil
}

func isFinite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func (e *binaryExpr) checkFolding(left, result Value) error {
	switch e.op {
	case "**":
		// Jinja writes (-2) ** n as -2 ** n.
		f, _ := toFloat(left)
		if math.Signbit(f) && mayFold(e.left) && !mustFold(e) {
			return Unsupportedf("a negative constant raised to a variable power, which Jinja miscompiles")
		}
	case "*":
		// Folding [[]] * 2 makes two lists of one.
		if items, ok := sequenceItems(result); ok && slices.ContainsFunc(items, isContainer) && mayFold(e) {
			return Unsupportedf("repeating a constant list that holds lists or dicts")
		}
	}
	return checkFinite(e, result)
}

func isContainer(v Value) bool {
	switch v.(type) {
	case *List, *Dict, Tuple:
		return true
	}
	return false
}

// checkLiteralKeys refuses a key on which Jinja's compiler can fail even if the
// code never runs.
func checkLiteralKeys(e *dictExpr, line int) {
	for i := 0; i < len(e.pairs); i += 2 {
		switch e.pairs[i].(type) {
		case *listExpr, *dictExpr:
			failAt(line, KindUnsupported, "a list or dict as a key")
		}
	}
}

// hasLiteralRepr is Jinja's has_safe_repr, for the value of a constant.
func hasLiteralRepr(v Value) bool {
	switch v := v.(type) {
	case NoneType, Bool, Int, BigInt, Float, Str, Markup:
		return true
	case *Dict:
		return hasLiteralRepr(Tuple(v.snapshot(viewItems)))
	}
	items, ok := sequenceItems(v)
	return ok && !slices.ContainsFunc(items, func(item Value) bool { return !hasLiteralRepr(item) })
}
