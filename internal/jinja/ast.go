package jinja

type expr interface {
	eval(f *frame) (Value, error)
}

type (
	constExpr struct{ value Value }
	nameExpr  struct {
		name    string
		line    int
		context nameContext
		// Set by the resolver.
		hops, slot int
		global     bool // an empty slot means a global, not an undefined
		free       bool // not certainly assigned when it is read
	}
	// namespaceRef is the target of {% set ns.name = ... %}.
	namespaceRef struct {
		namespace *nameExpr
		name      string
	}
	listExpr  struct{ items []expr }
	tupleExpr struct{ items []expr }
	dictExpr  struct{ pairs []expr } // keys and values alternate
	attrExpr  struct {
		object   expr
		name     string
		reserved bool // a dict may have an attribute of this name
	}
	itemExpr  struct{ object, key expr }
	sliceExpr struct {
		object expr
		bounds [3]expr // start, stop and step; nil if left out
	}
	unaryExpr struct {
		op      string
		operand expr
	}
	notExpr    struct{ operand expr }
	binaryExpr struct {
		op          string
		left, right expr
	}
	logicalExpr struct {
		or          bool
		left, right expr
	}
	concatExpr  struct{ parts []expr }
	compareExpr struct {
		operands []expr
		ops      []string
	}
	condExpr struct{ test, then, otherwise expr }
	callExpr struct {
		callee expr
		args   argList
		line   int
	}
	// filterExpr is a filter or a test.
	filterExpr struct {
		operand expr // nil for the text of a block
		name    string
		isTest  bool
		apply   method // nil if unknown
		args    argList
		line    int
	}
)

type nameContext uint8

const (
	contextLoad nameContext = iota
	contextStore
	contextParameter
)

type argList struct {
	positional     []expr
	keywords       []keywordExpr
	star, starStar expr
	constant       *Args // if all are constants; only for callees that leave it unchanged
}

type keywordExpr struct {
	name  string
	value expr
}

type node interface {
	exec(f *frame) error
}

type statement struct {
	node
	line int
	cost int // in steps
}

type (
	textNode   struct{ text string }
	outputNode struct{ value expr }
	doNode     struct{ value expr }
	jumpNode   struct{ signal error }
	ifNode     struct {
		branches  []branch
		otherwise []statement
	}
	branch struct {
		test expr
		line int
		body []statement
	}
	forNode struct {
		target, iterable expr
		body, otherwise  block
		filter           expr
		filterTarget     expr // a copy of target with its own variables
		line             int
		filterCost       int
		filterScope      scopeLayout
		recursive        *function // nil unless the loop is recursive
		loopSlot         int       // -1 unless the body reads loop
	}
	setNode struct{ target, value expr }
	// captureNode is a set block, or a filter block if it has no target.
	captureNode struct {
		target expr
		filter *filterExpr
		body   block
	}
	withNode struct {
		targets, values []expr
		body            block
	}
	macroNode struct {
		definition *macroDefinition
		target     *nameExpr // nil if hidden
	}
	callNode struct {
		call   *callExpr
		caller *macroDefinition
	}
)

// block is statements with a scope of their own.
type block struct {
	statements []statement
	scope      scopeLayout
}

type macroDefinition struct {
	function
	parameters    []*nameExpr
	defaults      []expr // of the last parameters
	body          block
	line          int
	signatureCost int
	isCaller      bool
	// The slots of the implicit parameters; -1 for those that the body does not read.
	callerSlot, kwargsSlot, varargsSlot int
}

// eachChild visits the direct subexpressions of e.
func eachChild(e expr, visit func(expr)) {
	each := func(children ...expr) {
		for _, child := range children {
			if child != nil {
				visit(child)
			}
		}
	}
	eachArg := func(args *argList) {
		each(args.positional...)
		for _, keyword := range args.keywords {
			visit(keyword.value)
		}
		each(args.star, args.starStar)
	}
	switch e := e.(type) {
	case *namespaceRef:
		visit(e.namespace)
	case *listExpr:
		each(e.items...)
	case *tupleExpr:
		each(e.items...)
	case *dictExpr:
		each(e.pairs...)
	case *attrExpr:
		visit(e.object)
	case *itemExpr:
		each(e.object, e.key)
	case *sliceExpr:
		each(e.object, e.bounds[0], e.bounds[1], e.bounds[2])
	case *unaryExpr:
		visit(e.operand)
	case *notExpr:
		visit(e.operand)
	case *binaryExpr:
		each(e.left, e.right)
	case *logicalExpr:
		each(e.left, e.right)
	case *concatExpr:
		each(e.parts...)
	case *compareExpr:
		each(e.operands...)
	case *condExpr:
		each(e.test, e.then, e.otherwise)
	case *callExpr:
		visit(e.callee)
		eachArg(&e.args)
	case *filterExpr:
		each(e.operand)
		eachArg(&e.args)
	}
}

// eachExpr visits the outermost expressions of statements and of all nested
// statements, in the order of Jinja's visitors.
func eachExpr(statements []statement, visit func(expr)) {
	each := func(exprs ...expr) {
		for _, e := range exprs {
			if e != nil {
				visit(e)
			}
		}
	}
	eachInMacro := func(m *macroDefinition) {
		for _, parameter := range m.parameters {
			visit(parameter)
		}
		each(m.defaults...)
		eachExpr(m.body.statements, visit)
	}
	for _, s := range statements {
		switch n := s.node.(type) {
		case *outputNode:
			visit(n.value)
		case *doNode:
			visit(n.value)
		case *ifNode:
			for _, b := range n.branches {
				visit(b.test)
				eachExpr(b.body, visit)
			}
			eachExpr(n.otherwise, visit)
		case *forNode:
			each(n.target, n.iterable)
			eachExpr(n.body.statements, visit)
			eachExpr(n.otherwise.statements, visit)
			each(n.filter)
		case *setNode:
			each(n.target, n.value)
		case *captureNode:
			each(n.target)
			if n.target != nil && n.filter != nil {
				visit(n.filter)
			}
			eachExpr(n.body.statements, visit)
			if n.target == nil {
				visit(n.filter)
			}
		case *withNode:
			each(n.targets...)
			each(n.values...)
			eachExpr(n.body.statements, visit)
		case *macroNode:
			eachInMacro(n.definition)
		case *callNode:
			visit(n.call)
			eachInMacro(n.caller)
		}
	}
}

// eachName visits every name within e.
func eachName(e expr, visit func(*nameExpr)) {
	if name, ok := e.(*nameExpr); ok {
		visit(name)
		return
	}
	eachChild(e, func(child expr) { eachName(child, visit) })
}
