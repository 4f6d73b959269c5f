package jinja

import (
	"slices"
	"strings"
)

// tuple parses one item, or several with commas between them.
func (p *parser) tuple(item func() expr, parenthesized bool) expr {
	var items []expr
	for !p.at("}}") && !p.at("%}") && !p.at(")") {
		e := item()
		comma := p.accept(",")
		if !comma && items == nil {
			return e
		}
		items = append(items, e)
		if !comma {
			break
		}
	}
	if items == nil && !parenthesized {
		p.failExpected("an expression")
	}
	return &tupleExpr{items}
}

func (p *parser) expression() expr {
	nesting := p.nesting
	p.nest()
	e := p.or()
	for p.accept("if") {
		p.nest()
		cond := &condExpr{then: e, test: p.or()}
		if p.accept("else") {
			cond.otherwise = p.expression()
		}
		e = cond
	}
	p.nesting = nesting
	return e
}

func (p *parser) or() expr {
	nesting := p.nesting
	e := p.and()
	for p.accept("or") {
		p.nest()
		e = &logicalExpr{true, e, p.and()}
	}
	p.nesting = nesting
	return e
}

func (p *parser) and() expr {
	nesting := p.nesting
	e := p.not()
	for p.accept("and") {
		p.nest()
		e = &logicalExpr{false, e, p.not()}
	}
	p.nesting = nesting
	return e
}

func (p *parser) not() expr {
	if !p.accept("not") {
		return p.comparison()
	}
	p.nest()
	e := &notExpr{p.not()}
	p.nesting--
	return e
}

func (p *parser) comparison() expr {
	first := p.binary(levelSum)
	op := p.comparisonOperator()
	if op == "" {
		return first
	}
	e := &compareExpr{operands: append(make([]expr, 0, 2), first)}
	for ; op != ""; op = p.comparisonOperator() {
		e.ops = append(e.ops, op)
		e.operands = append(e.operands, p.binary(levelSum))
	}
	return e
}

func (p *parser) comparisonOperator() string {
	switch op := p.token.text; op {
	case "==", "!=", "<", "<=", ">", ">=", "in":
		p.advance()
		return op
	case "not":
		if p.peek().text == "in" {
			p.advance()
			p.advance()
			return "not in"
		}
	}
	return ""
}

// The levels of the arithmetic operators. All group from the left, even **.
const (
	levelSum = iota + 1
	levelConcat
	levelProduct
	levelPower
)

func operatorLevel(op string) int {
	switch op {
	case "+", "-":
		return levelSum
	case "~":
		return levelConcat
	case "*", "/", "//", "%":
		return levelProduct
	case "**":
		return levelPower
	}
	return 0
}

// binary parses the operators of the given level and above.
func (p *parser) binary(lowest int) expr {
	nesting := p.nesting
	e := p.unary(true)
	for {
		op := p.token.text
		level := operatorLevel(op)
		if level < lowest {
			p.nesting = nesting
			return e
		}
		p.nest()
		if level != levelConcat {
			p.advance()
			e = &binaryExpr{op, e, p.binary(level + 1)}
			continue
		}
		concat := &concatExpr{append(make([]expr, 0, 3), e)}
		for p.accept("~") {
			concat.parts = append(concat.parts, p.binary(level+1))
		}
		e = concat
	}
}

func (p *parser) unary(withFilters bool) expr {
	nesting := p.nesting
	var e expr
	if op := p.token.text; op == "-" || op == "+" {
		p.nest()
		p.advance()
		e = signed(op, p.unary(false))
	} else {
		e = p.primary()
	}
	e = p.postfix(e)
	for withFilters {
		switch {
		case p.accept("|"):
			e = p.filters(e)
		case p.at("is"):
			e = p.test(e)
		case p.at("("):
			e = p.call(e)
		default:
			withFilters = false
		}
	}
	p.nesting = nesting
	return e
}

func signed(op string, operand expr) expr {
	if c, ok := operand.(*constExpr); ok {
		if v, err := unary(op, c.value); err == nil {
			return &constExpr{v}
		}
	}
	return &unaryExpr{op, operand}
}

func keywordValue(name string) Value {
	switch name {
	case "true", "True":
		return Bool(true)
	case "false", "False":
		return Bool(false)
	case "none", "None":
		return None
	}
	return nil
}

func (p *parser) primary() expr {
	switch t := p.token; {
	case t.kind == tokenName:
		p.advance()
		if v := keywordValue(t.text); v != nil {
			return &constExpr{v}
		}
		return &nameExpr{name: t.text, line: t.line}
	case t.kind == tokenNumber:
		p.advance()
		return &constExpr{t.number}
	case t.kind == tokenString:
		parts := make([]string, 0, 4)
		for ; p.token.kind == tokenString; p.advance() {
			parts = append(parts, p.token.data)
		}
		return &constExpr{Str(strings.Join(parts, ""))}
	case p.accept("("):
		e := p.tuple(p.expression, true)
		p.expect(")")
		return e
	case p.accept("["):
		list := &listExpr{}
		p.commaSeparated("]", func() { list.items = append(list.items, p.expression()) })
		return list
	case p.accept("{"):
		dict := &dictExpr{}
		p.commaSeparated("}", func() {
			key := p.expression()
			p.expect(":")
			dict.pairs = append(dict.pairs, key, p.expression())
		})
		return dict
	}
	p.failExpected("an expression")
	return nil
}

func (p *parser) commaSeparated(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.at(closing) && !p.accept(",") {
			p.failExpected("',' or '" + closing + "'")
		}
	}
}

func (p *parser) postfix(e expr) expr {
	for {
		switch {
		case p.accept("."):
			p.nest()
			e = p.attribute(e)
		case p.accept("["):
			p.nest()
			e = p.subscript(e)
		case p.at("("):
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) attribute(object expr) expr {
	if p.token.kind == tokenNumber && p.token.number.Type() == "int" {
		return &itemExpr{object, p.primary()}
	}
	name := p.expectName()
	_, isMethod := dictMethods[name]
	return &attrExpr{object, name, isMethod || isDunder(name)}
}

func (p *parser) subscript(object expr) expr {
	var keys []expr
	for !p.accept("]") {
		if keys != nil {
			p.expect(",")
		}
		var key expr
		if !p.at(":") {
			key = p.expression()
		}
		if p.at(":") {
			return p.slice(object, key, keys == nil)
		}
		keys = append(keys, key)
	}
	if len(keys) == 1 {
		return &itemExpr{object, keys[0]}
	}
	return &itemExpr{object, &tupleExpr{keys}}
}

func (p *parser) slice(object, start expr, alone bool) expr {
	e := &sliceExpr{object, [3]expr{start}}
	for i := 1; i < len(e.bounds) && p.accept(":"); i++ {
		if !p.at(":") && !p.at("]") && !p.at(",") {
			e.bounds[i] = p.expression()
		}
	}
	if !alone || p.at(",") {
		failAt(p.token.line, KindUnsupported, "a slice among several subscripts")
	}
	p.expect("]")
	return e
}

func (p *parser) call(callee expr) expr {
	p.nest()
	line := p.token.line
	return &callExpr{callee, p.arguments(), line}
}

func (p *parser) arguments() argList {
	var args argList
	p.expect("(")
	p.commaSeparated(")", func() {
		line, misplaced := p.token.line, args.starStar != nil
		switch {
		case p.accept("*"):
			misplaced = misplaced || args.star != nil
			args.star = p.expression()
		case p.accept("**"):
			args.starStar = p.expression()
		case p.token.kind == tokenName && p.peek().text == "=":
			args.keywords = append(args.keywords, p.keyword(args.keywords))
		default:
			misplaced = misplaced || args.star != nil || args.keywords != nil
			args.positional = append(args.positional, p.expression())
		}
		if misplaced {
			failAt(line, kindSyntax, "the order of arguments is: positional, keywords and *args, then **kwargs")
		}
	})
	return args
}

func (p *parser) keyword(earlier []keywordExpr) keywordExpr {
	line, name := p.token.line, p.token.text
	p.checkArgumentCount(len(earlier))
	if slices.ContainsFunc(earlier, func(k keywordExpr) bool { return k.name == name }) {
		failAt(line, KindUnsupported, "the keyword argument '%s' is repeated", name)
	}
	if err := checkKeyword(name); err != nil {
		panic(parseFailure{line, err})
	}
	p.advance()
	p.advance()
	return keywordExpr{name, p.expression()}
}

// checkKeyword refuses the names that collide with Jinja's own arguments.
func checkKeyword(name string) error {
	switch name {
	case "self", "_loop_vars", "_block_vars", "__debug__":
		return Unsupportedf("a keyword argument named '%s'", name)
	}
	return nil
}

func (p *parser) dottedName() string {
	name := p.expectName()
	for p.accept(".") {
		p.nest()
		name += "." + p.expectName()
	}
	return name
}

// filters parses a chain of filters, after its first "|".
func (p *parser) filters(operand expr) *filterExpr {
	if operand == nil {
		defer func(nesting int) { p.nesting = nesting }(p.nesting)
	}
	for {
		p.nest()
		e := &filterExpr{operand: operand, line: p.token.line}
		e.name = p.dottedName()
		e.apply = filters[e.name]
		if p.at("(") {
			e.args = p.arguments()
		}
		if !p.accept("|") {
			return e
		}
		operand = e
	}
}

func (p *parser) test(operand expr) expr {
	p.nest()
	e := &filterExpr{operand: operand, isTest: true, line: p.token.line}
	p.advance()
	negated := p.accept("not")
	e.name = p.dottedName()
	e.apply = tests[e.name]
	switch kind := p.token.kind; {
	case p.at("("):
		e.args = p.arguments()
	case p.at("is"):
		failAt(p.token.line, kindSyntax, "tests cannot be chained with 'is'")
	case p.at("else") || p.at("or") || p.at("and"):
	case kind == tokenName || kind == tokenString || kind == tokenNumber || p.at("[") || p.at("{"):
		e.args.positional = []expr{p.postfix(p.primary())}
	}
	if negated {
		return &notExpr{e}
	}
	return e
}
