package architecture_test

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
	"testing"
)

func TestNoInitializerHidesAnAssignment(t *testing.T) {
	for _, file := range sources(t, ".go") {
		for _, position := range hiddenAssignments(t, file) {
			t.Errorf("%s: put this statement on a line of its own", position)
		}
	}
}

func TestWhatCountsAsHidden(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":     0,
		"if n, err = f(); err != nil {}":   0,
		"switch n := f(); { case n > 0: }": 0,
		"if m.last = i; step.First {}":     1,
		"if n = f(); n > 0 {}":             1,
		"if n := f(); other {}":            1,
		"if a {} else if n++; b {}":        1,
		"switch n = f(); { case n > 0: }":  1,
	} {
		if got := hiddenAssignments(t, source{"a.go", "package a; func a() {" + statement + "}"}); len(got) != want {
			t.Errorf("%s: got %d, want %d", statement, len(got), want)
		}
	}
}

func hiddenAssignments(t *testing.T, file source) (found []token.Position) {
	positions, parsed := file.parse(t)
	for node := range ast.Preorder(parsed) {
		var hidden bool
		switch s := node.(type) {
		case *ast.IfStmt:
			hidden = hides(s.Init, s.Cond, false)
		case *ast.SwitchStmt:
			hidden = hides(s.Init, s.Body, true)
		}
		if hidden {
			found = append(found, positions.Position(node.Pos()))
		}
	}
	return found
}

// hides allows an initializer that declares what the condition tests, or assigns the error or the ok that it tests.
func hides(initializer ast.Stmt, condition ast.Node, isSwitch bool) bool {
	assignment, ok := initializer.(*ast.AssignStmt)
	if !ok {
		return initializer != nil
	}
	declares := assignment.Tok == token.DEFINE
	return !slices.ContainsFunc(assignment.Lhs, func(left ast.Expr) bool {
		variable, ok := left.(*ast.Ident)
		if !ok || variable.Name == "_" {
			return false
		}
		isOutcome := variable.Name == "err" || variable.Name == "ok" || strings.HasSuffix(variable.Name, "Err")
		return declares && isSwitch || (declares || isOutcome) && mentions(condition, variable.Name)
	})
}

func mentions(root ast.Node, name string) bool {
	for node := range ast.Preorder(root) {
		if identifier, ok := node.(*ast.Ident); ok && identifier.Name == name {
			return true
		}
	}
	return false
}
