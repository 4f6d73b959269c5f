package jinja

import (
	"slices"
	"strings"
)

type parser struct {
	lexer     lexer
	options   Options
	token     token
	peeked    token
	hasPeeked bool
	consumed  int // tokens so far
	nesting   int
}

// costSince prices code by its length, in steps.
func (p *parser) costSince(start int) int {
	const tokensPerStep = 6
	return 1 + (p.consumed-start)/tokensPerStep
}

func (p *parser) advance() {
	p.consumed++
	if p.hasPeeked {
		p.token, p.hasPeeked = p.peeked, false
	} else {
		p.token = p.lexer.next()
	}
}

func (p *parser) peek() *token {
	if !p.hasPeeked {
		p.peeked, p.hasPeeked = p.lexer.next(), true
	}
	return &p.peeked
}

func (p *parser) at(text string) bool { return p.token.text == text }

func (p *parser) accept(text string) bool {
	if !p.at(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.failExpected("'" + text + "'")
	}
}

func (p *parser) expectName() string {
	if p.token.kind != tokenName {
		p.failExpected("a name")
	}
	name := p.token.text
	p.advance()
	return name
}

func (p *parser) failExpected(what string) {
	failAt(p.token.line, kindSyntax, "expected %s, got %s", what, p.token.describe())
}

// nest counts a level of the tree. The caller restores p.nesting.
func (p *parser) nest() {
	p.nesting++
	if p.nesting > maxNesting {
		failNesting(p.token.line)
	}
}

func failNesting(line int) {
	failAt(line, KindLimit, "blocks, brackets and operators are nested more than %d deep", maxNesting)
}

// statements parses up to one of the end tags, and stops at its name.
func (p *parser) statements(endTags ...string) []statement {
	var body []statement
	for p.token.kind != tokenEOF {
		line, start := p.token.line, p.consumed
		var n node
		switch {
		case p.token.kind == tokenData:
			n = &textNode{p.token.data}
			p.advance()
		case p.accept("{{"):
			n = &outputNode{p.tuple(p.expression, false)}
			p.expect("}}")
		default:
			p.expect("{%")
			if slices.Contains(endTags, p.token.text) {
				return body
			}
			if p.accept("print") {
				body = p.printTag(body)
				continue
			}
			n = p.tag(endTags)
			p.expect("%}")
		}
		body = append(body, statement{n, line, p.costSince(start)})
		p.consumed = start // so that a block does not pay for its body
	}
	if len(endTags) > 0 {
		p.failExpected(describeTags(endTags))
	}
	return body
}

func describeTags(tags []string) string {
	return "{% " + strings.Join(tags, " %} or {% ") + " %}"
}

// body parses the end of an opening tag and the statements after it.
func (p *parser) body(endTags ...string) []statement {
	p.accept(":")
	p.expect("%}")
	p.nest()
	body := p.statements(endTags...)
	p.nesting--
	return body
}

func (p *parser) block(endTag string) block {
	body := p.body(endTag)
	p.advance()
	return block{statements: body}
}

func (p *parser) tag(endTags []string) node {
	line := p.token.line
	name := p.expectName()
	switch name {
	case "if":
		return p.ifTag()
	case "for":
		return p.forTag()
	case "set":
		return p.setTag()
	case "do":
		return &doNode{p.tuple(p.expression, false)}
	case "macro":
		return p.macroTag("", "endmacro")
	case "call":
		return p.callTag()
	case "filter":
		return &captureNode{filter: p.filters(nil), body: p.block("endfilter")}
	case "with":
		return p.withTag()
	case "break":
		return &jumpNode{errBreak}
	case "continue":
		return &jumpNode{errContinue}
	case "block", "extends", "include", "import", "from", "autoescape":
		failAt(line, KindUnsupported, "the {%% %s %%} tag", name)
	}
	if prefix, ok := p.options.MacroTags[name]; ok {
		return p.macroTag(prefix, "end"+name)
	}
	if len(endTags) > 0 {
		failAt(line, kindSyntax, "unknown tag '%s'; the open block ends with %s", name, describeTags(endTags))
	}
	failAt(line, kindSyntax, "unknown tag '%s'", name)
	return nil
}

func (p *parser) printTag(body []statement) []statement {
	for first := true; !p.accept("%}"); first = false {
		if !first {
			p.expect(",")
		}
		line, start := p.token.line, p.consumed
		n := &outputNode{p.expression()}
		body = append(body, statement{n, line, p.costSince(start)})
	}
	return body
}

func (p *parser) ifTag() node {
	n := &ifNode{}
	for more := true; more; more = p.accept("elif") {
		line := p.token.line
		test := p.tuple(p.or, false)
		n.branches = append(n.branches, branch{test, line, p.body("elif", "else", "endif")})
	}
	if p.accept("else") {
		n.otherwise = p.body("endif")
	}
	p.advance()
	return n
}

func (p *parser) forTag() node {
	n := &forNode{line: p.token.line, loopSlot: -1}
	n.target = p.target(contextStore, false)
	p.expect("in")
	n.iterable = p.tuple(p.or, false)
	if p.accept("if") {
		start := p.consumed
		n.filter, n.filterTarget = p.expression(), copyTarget(n.target)
		n.filterCost = p.costSince(start)
	}
	if p.accept("recursive") {
		n.recursive = &function{}
	}
	n.body.statements = p.body("endfor", "else")
	if p.accept("else") {
		n.otherwise.statements = p.body("endfor")
	}
	p.advance()
	return n
}

func copyTarget(target expr) expr {
	if name, ok := target.(*nameExpr); ok {
		return new(*name)
	}
	var items []expr
	eachChild(target, func(item expr) { items = append(items, copyTarget(item)) })
	return &tupleExpr{items}
}

func (p *parser) setTag() node {
	target := p.target(contextStore, true)
	if p.accept("=") {
		return &setNode{target, p.tuple(p.expression, false)}
	}
	n := &captureNode{target: target}
	if p.accept("|") {
		n.filter = p.filters(nil)
	}
	n.body = p.block("endset")
	return n
}

func (p *parser) withTag() node {
	n := &withNode{}
	for !p.at("%}") {
		if len(n.targets) > 0 {
			p.expect(",")
		}
		n.targets = append(n.targets, p.target(contextParameter, false))
		p.expect("=")
		n.values = append(n.values, p.expression())
	}
	n.body = p.block("endwith")
	return n
}

func (p *parser) target(context nameContext, allowNamespace bool) expr {
	line := p.token.line
	target := p.tuple(func() expr {
		e := p.primary()
		if name, ok := e.(*nameExpr); ok && allowNamespace && p.accept(".") {
			return &namespaceRef{name, p.expectName()}
		}
		return e
	}, false)
	markTarget(target, context, line)
	return target
}

func markTarget(target expr, context nameContext, line int) {
	switch target := target.(type) {
	case *nameExpr:
		target.context = context
	case *tupleExpr:
		for _, item := range target.items {
			markTarget(item, context, line)
		}
	case *namespaceRef:
	default:
		failAt(line, kindSyntax, "only a name can be assigned to")
	}
}

func (p *parser) newName(context nameContext) *nameExpr {
	line := p.token.line
	name := p.expectName()
	if keywordValue(name) != nil {
		failAt(line, kindSyntax, "'%s' cannot be assigned to", name)
	}
	return &nameExpr{name: name, line: line, context: context}
}

func (p *parser) macroTag(prefix, endTag string) node {
	target := p.newName(contextStore)
	target.name = prefix + target.name
	m := &macroDefinition{name: target.name, line: target.line}
	p.signature(m)
	m.body = p.block(endTag)
	if p.options.HiddenMacros {
		target = nil
	}
	return &macroNode{m, target}
}

func (p *parser) callTag() node {
	m := &macroDefinition{name: "caller", line: p.token.line, isCaller: true}
	if p.at("(") {
		p.signature(m)
	}
	call, ok := p.expression().(*callExpr)
	if !ok {
		failAt(m.line, kindSyntax, "a call block needs a call, such as {%% call name() %%}")
	}
	m.body = p.block("endcall")
	return &callNode{call, m}
}

func (p *parser) signature(m *macroDefinition) {
	start := p.consumed
	p.expect("(")
	for !p.accept(")") {
		if len(m.parameters) > 0 {
			p.expect(",")
		}
		parameter := p.newName(contextParameter)
		p.checkArgumentCount(len(m.parameters))
		if m.parameterIndex(parameter.name) >= 0 {
			failAt(parameter.line, "SyntaxError", "the parameter '%s' is repeated", parameter.name)
		}
		m.parameters = append(m.parameters, parameter)
		if p.accept(":") {
			p.skipAnnotation()
		}
		if p.accept("=") {
			m.defaults = append(m.defaults, p.expression())
		} else if len(m.defaults) > 0 {
			failAt(parameter.line, kindSyntax, "'%s' needs a default, since a parameter before it has one", parameter.name)
		}
	}
	m.signatureCost = p.costSince(start)
}

func (p *parser) checkArgumentCount(n int) {
	if n >= maxNamedArguments {
		failAt(p.token.line, KindLimit, "more than %d named arguments", maxNamedArguments)
	}
}

// skipAnnotation skips a parameter's type, such as Dict[str, str].
func (p *parser) skipAnnotation() {
	p.nest()
	p.expectName()
	if p.accept("[") {
		for first := true; !p.accept("]"); first = false {
			if !first {
				p.expect(",")
			}
			p.skipAnnotation()
		}
	}
	p.nesting--
}
