package jinja

import "slices"

// The resolver gives every variable a slot, by the rules of Jinja's
// idtracking. A scope is analysed as a whole before the scopes within it, so a
// name that a scope assigns anywhere is its own from its first statement.

// function is what gets a frame when it runs: a template, a macro, a call
// block's body or a recursive loop.
type function struct {
	template string
	name     string
	slots    int
	captured bool // a function within it may outlive its frame
}

// scopeLayout is what to do to the slots on entering a scope.
type scopeLayout struct {
	assigned []int // the slots to clear
	aliases  []alias
}

// alias starts a variable with the value of the outer one that it shadows.
type alias struct{ slot, hops, from int }

type symbol struct {
	slot     int
	depth    int // of its function
	stored   bool
	global   bool // it starts as the global of its name
	assigned bool // certainly, at the statement being resolved
}

type scope struct {
	parent   *scope
	function *function
	depth    int // of its function
	loops    int // around it, within its function
	symbols  map[string]*symbol
	layout   *scopeLayout
}

func (s *scope) find(name string) *symbol {
	for ; s != nil; s = s.parent {
		if found := s.symbols[name]; found != nil {
			return found
		}
	}
	return nil
}

func (s *scope) define(name string) *symbol {
	if s.symbols == nil {
		s.symbols = map[string]*symbol{}
	}
	defined := &symbol{slot: s.function.slots, depth: s.depth}
	s.function.slots++
	s.symbols[name] = defined
	return defined
}

func (s *scope) parameter(name string) int {
	defined := s.define(name)
	defined.stored, defined.assigned = true, true
	s.layout.assigned = append(s.layout.assigned, defined.slot)
	return defined.slot
}

func (s *scope) store(name string, conditional bool) {
	own := s.symbols[name]
	if own == nil {
		outer := s.parent.find(name)
		own = s.define(name)
		own.global = conditional
		if outer != nil {
			own.global, own.assigned = outer.global, outer.assigned
			s.layout.aliases = append(s.layout.aliases, alias{own.slot, s.depth - outer.depth, outer.slot})
		}
	}
	if !own.stored {
		own.stored = true
		s.layout.assigned = append(s.layout.assigned, own.slot)
	}
}

func (s *scope) declare(e expr, conditional bool) {
	eachName(e, func(n *nameExpr) {
		switch {
		case n.context == contextParameter:
			s.parameter(n.name)
		case n.context == contextStore:
			s.store(n.name, conditional)
		case s.find(n.name) == nil:
			s.define(n.name).global = true
		}
	})
}

// analyse declares the names of the statements that belong to s itself.
func (s *scope) analyse(statements []statement, conditional bool) {
	for _, st := range statements {
		switch n := st.node.(type) {
		case *outputNode:
			s.declare(n.value, conditional)
		case *doNode:
			s.declare(n.value, conditional)
		case *setNode:
			s.declare(n.value, conditional)
			s.declare(n.target, conditional)
		case *ifNode:
			for _, b := range n.branches {
				s.declare(b.test, true)
				s.analyse(b.body, true)
			}
			s.analyse(n.otherwise, true)
		case *forNode:
			s.declare(n.iterable, conditional)
		case *captureNode:
			if n.target != nil {
				s.declare(n.target, conditional)
			} else {
				s.declare(n.filter, conditional)
			}
		case *withNode:
			for _, value := range n.values {
				s.declare(value, conditional)
			}
		case *macroNode:
			if n.target != nil {
				s.declare(n.target, conditional)
			}
		case *callNode:
			s.declare(n.call, conditional)
		}
	}
}

// resolver is the state at one point of a template. It is passed by value.
type resolver struct {
	*scope
	trail       *[]*symbol // the symbols that became assigned, in order
	conditional bool       // here an unknown filter fails only when it runs
	foldable    bool       // here Jinja may drop code as it folds constants
	inLoop      bool
	line        int
	height      int
}

func resolveTemplate(t *Template) {
	root := &scope{function: &t.root, layout: &t.body.scope}
	root.analyse(t.body.statements, false)
	resolver{scope: root, trail: new([]*symbol)}.statements(t.body.statements)
}

func (r resolver) inner(layout *scopeLayout) resolver {
	r.scope = &scope{parent: r.scope, function: r.function, depth: r.depth, loops: r.loops, layout: layout}
	r.conditional = false
	return r
}

func (r resolver) innerFunction(fn *function, layout *scopeLayout) resolver {
	r.function.captured = true
	fn.template = r.function.template
	r = r.inner(layout)
	r.function, r.loops = fn, 0
	r.depth++
	return r
}

func (r resolver) block(b *block) {
	r.analyse(b.statements, false)
	r.statements(b.statements)
}

func (r resolver) statements(statements []statement) {
	for _, st := range statements {
		r.line = st.line
		switch n := st.node.(type) {
		case *outputNode:
			r.expr(n.value)
		case *doNode:
			r.expr(n.value)
		case *setNode:
			r.expr(n.value)
			r.expr(n.target)
		case *jumpNode:
			if r.loops == 0 {
				failAt(st.line, "SyntaxError", "%v", n.signal)
			}
		case *ifNode:
			r.ifNode(n)
		case *forNode:
			r.forNode(n)
		case *captureNode:
			r.captureNode(n)
		case *withNode:
			r.withNode(n)
		case *macroNode:
			r.macro(n.definition)
			if n.target != nil {
				r.expr(n.target)
			}
		case *callNode:
			r.macro(n.caller)
			r.expr(n.call)
		}
	}
}

func (r resolver) ifNode(n *ifNode) {
	r.conditional = true
	start := len(*r.trail)
	// assignedBy resolves a branch, and forgets what it assigned.
	assignedBy := func(body []statement) []*symbol {
		r.statements(body)
		assigned := slices.Clone((*r.trail)[start:])
		for _, s := range assigned {
			s.assigned = false
		}
		*r.trail = (*r.trail)[:start]
		return assigned
	}
	var assigned []*symbol
	for _, b := range n.branches {
		r.expr(b.test)
		assigned = append(assigned, assignedBy(b.body)...)
	}
	if last := assignedBy(n.otherwise); len(last) > 0 {
		branches := map[*symbol]int{}
		for _, s := range assigned {
			branches[s]++
		}
		for _, s := range last {
			if branches[s] == len(n.branches) {
				r.markAssigned(s)
			}
		}
	}
}

func (r resolver) markAssigned(s *symbol) {
	if !s.assigned {
		s.assigned = true
		*r.trail = append(*r.trail, s)
	}
}

func (r resolver) forNode(n *forNode) {
	const maxLoops = 20 // Python's limit on nested blocks
	r.inLoop = true
	r.expr(n.iterable)
	if n.recursive != nil {
		n.recursive.name = r.function.name
		r = r.innerFunction(n.recursive, nil)
	}
	if n.filter != nil {
		filter := r.inner(&n.filterScope)
		filter.loopTarget(n.filterTarget)
		filter.declare(n.filter, false)
		filter.expr(n.filter)
	}
	body := r.inner(&n.body.scope)
	body.loops++
	if body.loops > maxLoops {
		failAt(r.line, KindLimit, "loops are nested more than %d deep", maxLoops)
	}
	if n.recursive != nil || readsUndeclared(n.body.statements, "loop")[0] {
		n.loopSlot = body.parameter("loop")
	}
	body.loopTarget(n.target)
	body.block(&n.body)
	r.inner(&n.otherwise.scope).block(&n.otherwise)
}

func (r resolver) loopTarget(target expr) {
	eachName(target, func(n *nameExpr) { r.parameter(n.name) })
	r.expr(target)
}

func (r resolver) captureNode(n *captureNode) {
	inner := r.inner(&n.body.scope)
	inner.block(&n.body)
	if n.filter != nil {
		inner.expr(n.filter)
	}
	if n.target != nil {
		r.expr(n.target)
	}
}

func (r resolver) withNode(n *withNode) {
	inner := r.inner(&n.body.scope)
	for _, target := range n.targets {
		inner.declare(target, false)
	}
	for i, target := range n.targets {
		r.expr(n.values[i])
		inner.expr(target)
	}
	inner.block(&n.body)
}

func (r resolver) macro(m *macroDefinition) {
	r = r.innerFunction(&m.function, &m.body.scope)
	for _, parameter := range m.parameters {
		r.parameter(parameter.name) // the first slots, in order
	}
	reads := readsUndeclared(m.body.statements, "caller", "kwargs", "varargs")
	implicit := func(name string, read bool) int {
		if !read || m.parameterIndex(name) >= 0 {
			return -1
		}
		return r.parameter(name)
	}
	if reads[0] && m.parameterIndex("caller") >= 0 {
		failAt(m.line, KindUnsupported, "a parameter named 'caller'")
	}
	m.callerSlot, m.kwargsSlot, m.varargsSlot = implicit("caller", reads[0]), implicit("kwargs", reads[1]), implicit("varargs", reads[2])
	for _, e := range m.defaults {
		r.declare(e, false)
	}
	r.analyse(m.body.statements, false)
	for _, e := range m.defaults {
		r.expr(e)
	}
	r.statements(m.body.statements)
}

// readsUndeclared reports, for up to three names, whether the first mention is a read.
func readsUndeclared(statements []statement, names ...string) (reads [3]bool) {
	var seen [3]bool
	eachExpr(statements, func(e expr) {
		eachName(e, func(n *nameExpr) {
			if i := slices.Index(names, n.name); i >= 0 && !seen[i] {
				seen[i], reads[i] = true, n.context == contextLoad
			}
		})
	})
	return reads
}

func (r resolver) expr(e expr) {
	r.height++
	if r.height > maxNesting {
		failNesting(r.line)
	}
	switch e := e.(type) {
	case *constExpr:
		return
	case *nameExpr:
		r.name(e)
		return
	case *condExpr:
		r.conditional = true
	case *logicalExpr, *compareExpr:
		r.foldable = r.foldable || mayFold(e)
	case *dictExpr:
		checkLiteralKeys(e, r.line)
	case *callExpr:
		e.args.findConstant()
	case *filterExpr:
		e.args.findConstant()
		if e.apply == nil && !r.conditional {
			kind := "TemplateAssertionError"
			if r.foldable {
				kind = KindUnsupported
			}
			panic(parseFailure{e.line, unknownFilter(kind, e.name, e.isTest)})
		}
	}
	eachChild(e, r.expr)
}

func unknownFilter(kind, name string, isTest bool) error {
	if isTest {
		return Errorf(kind, "no test is named '%s'", name)
	}
	return Errorf(kind, "no filter is named '%s'", name)
}

func (r resolver) name(n *nameExpr) {
	s := r.find(n.name)
	switch {
	case s == nil:
		failAt(n.line, KindUnsupported, "'%s' in the filter of a set block, where Jinja fails on a name that is used nowhere else", n.name)
	case n.name == "self":
		failAt(n.line, KindUnsupported, "the name 'self'")
	case n.name == "loop" && n.context == contextStore && r.inLoop:
		failAt(n.line, "TemplateAssertionError", "'loop' cannot be assigned to within a loop")
	}
	n.hops, n.slot, n.global = r.depth-s.depth, s.slot, s.global
	if n.context == contextLoad {
		n.free = s.global && !s.assigned
	} else {
		r.markAssigned(s)
	}
}

func (a *argList) findConstant() {
	isVariable := func(e expr) bool { return constantValue(e) == nil }
	if len(a.positional) == 0 || a.keywords != nil || a.star != nil || a.starStar != nil || slices.ContainsFunc(a.positional, isVariable) {
		return
	}
	a.constant = &Args{Positional: make([]Value, len(a.positional))}
	for i, e := range a.positional {
		a.constant.Positional[i] = constantValue(e)
	}
}

func constantValue(e expr) Value {
	if c, ok := e.(*constExpr); ok {
		return c.value
	}
	return nil
}
