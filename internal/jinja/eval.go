package jinja

func (e *constExpr) eval(*frame) (Value, error) { return e.value, nil }

func (e *nameExpr) eval(f *frame) (Value, error) {
	switch v := f.outer(e.hops).slots[e.slot].(type) {
	case nil:
	case outOfScope:
		return nil, Unsupportedf("a macro reads '%s' from a block or template that is not running", e.name)
	default:
		return v, nil
	}
	if !e.global {
		return Undefined{Name: e.name}, nil
	}
	v, err := f.global(e.name)
	if err != nil {
		return nil, f.failedAt(e.line, err)
	}
	if e.hops == 0 { // an outer frame may be shared between threads
		f.slots[e.slot] = v
	}
	return v, nil
}

func (e *namespaceRef) eval(*frame) (Value, error) {
	panic("jinja: the parser allows a namespace reference only as a target")
}

func (f *frame) evalAll(into []Value, exprs []expr) ([]Value, error) {
	for _, e := range exprs {
		v, err := e.eval(f)
		if err != nil {
			return nil, err
		}
		into = append(into, v)
	}
	return into, nil
}

func (f *frame) evalItems(exprs []expr) ([]Value, error) {
	if err := f.th.reserveItems(len(exprs) + 2); err != nil {
		return nil, err
	}
	return f.evalAll(make([]Value, 0, len(exprs)), exprs)
}

func (e *listExpr) eval(f *frame) (Value, error) {
	items, err := f.evalItems(e.items)
	return &List{items}, err
}

func (e *tupleExpr) eval(f *frame) (Value, error) {
	items, err := f.evalItems(e.items)
	return Tuple(items), err
}

func (e *dictExpr) eval(f *frame) (Value, error) {
	pairs, err := f.evalAll(make([]Value, 0, 16), e.pairs)
	d := &Dict{entries: make([]dictEntry, 0, len(pairs)/2)}
	for i := 0; err == nil && i < len(pairs); i += 2 {
		err = f.th.store(d, pairs[i], pairs[i+1])
	}
	return d, err
}

func (e *attrExpr) eval(f *frame) (Value, error) {
	object, err := e.object.eval(f)
	if err != nil {
		return nil, err
	}
	if d, ok := object.(*Dict); ok && !e.reserved {
		if v, ok := d.GetStr(e.name); ok {
			return v, nil
		}
	}
	return GetAttr(object, e.name)
}

func (f *frame) evalBoth(a, b expr) (x, y Value, err error) {
	if x, err = a.eval(f); err == nil {
		y, err = b.eval(f)
	}
	if err == nil {
		err = f.th.Step(0) // some operations charge without checking
	}
	return x, y, err
}

func (e *itemExpr) eval(f *frame) (Value, error) {
	object, key, err := f.evalBoth(e.object, e.key)
	if err != nil {
		return nil, err
	}
	return f.th.getItem(object, key)
}

func (e *sliceExpr) eval(f *frame) (Value, error) {
	object, err := e.object.eval(f)
	var bounds [3]Value
	for i, bound := range e.bounds {
		if bound != nil && err == nil {
			bounds[i], err = bound.eval(f)
		}
	}
	if err != nil {
		return nil, err
	}
	v, err := f.th.slice(object, bounds)
	if err != nil && hasKind(err, "TypeError") && mayFold(e) {
		return nil, Unsupportedf("a constant slice that fails, which Jinja may turn into an undefined")
	}
	return v, err
}

func (e *unaryExpr) eval(f *frame) (Value, error) {
	v, err := e.operand.eval(f)
	if err != nil {
		return nil, err
	}
	return unary(e.op, v)
}

func (e *notExpr) eval(f *frame) (Value, error) {
	holds, err := f.truth(e.operand)
	return Bool(!holds), err
}

func (e *binaryExpr) eval(f *frame) (Value, error) {
	left, right, err := f.evalBoth(e.left, e.right)
	if err != nil {
		return nil, err
	}
	v, err := f.th.Binary(e.op, left, right)
	if err != nil {
		return nil, err
	}
	return v, e.checkFolding(left, v)
}

func (e *logicalExpr) eval(f *frame) (Value, error) {
	left, err := e.left.eval(f)
	if err != nil {
		return nil, err
	}
	if holds, err := Truth(left); holds == e.or || err != nil {
		return left, err
	}
	return e.right.eval(f)
}

func (e *concatExpr) eval(f *frame) (Value, error) {
	parts, err := f.evalAll(make([]Value, 0, 8), e.parts)
	if err != nil {
		return nil, err
	}
	return f.th.join("", parts)
}

func (e *compareExpr) eval(f *frame) (Value, error) {
	left, err := e.operands[0].eval(f)
	if err != nil {
		return nil, err
	}
	for i, op := range e.ops {
		right, err := e.operands[i+1].eval(f)
		if err != nil {
			return nil, err
		}
		if holds, err := f.th.compare(op, left, right); !holds || err != nil {
			return Bool(false), err
		}
		left = right
	}
	return Bool(true), nil
}

var noElse Value = Undefined{}

func (e *condExpr) eval(f *frame) (Value, error) {
	switch holds, err := f.truth(e.test); {
	case err != nil:
		return nil, err
	case holds:
		return e.then.eval(f)
	case e.otherwise == nil:
		return noElse, nil
	}
	return e.otherwise.eval(f)
}

func (e *callExpr) eval(f *frame) (Value, error) {
	v, err := e.call(f)
	if err != nil {
		return nil, f.failedAt(e.line, err)
	}
	return v, nil
}

func (e *callExpr) call(f *frame) (callee Value, err error) {
	if attr, ok := e.callee.(*attrExpr); ok {
		var object Value
		if object, err = attr.object.eval(f); err != nil {
			return nil, err
		}
		if m := methodsOf(object)[attr.name]; m != nil {
			return f.apply(m, object, &e.args)
		}
		callee, err = GetAttr(object, attr.name)
	} else {
		callee, err = e.callee.eval(f)
	}
	if err != nil {
		return nil, err
	}
	args, err := f.arguments(&e.args)
	if err != nil {
		return nil, err
	}
	return f.th.Call(callee, args)
}

// apply calls a builtin method, filter or test.
func (f *frame) apply(m method, self Value, list *argList) (Value, error) {
	if err := f.th.Step(1); err != nil {
		return nil, err
	}
	if list.constant != nil {
		return m(f.th, self, *list.constant)
	}
	args, err := f.arguments(list)
	if err != nil {
		return nil, err
	}
	return m(f.th, self, args)
}

func (f *frame) arguments(list *argList) (args Args, err error) {
	if n := len(list.positional); n > 0 {
		if args.Positional, err = f.evalAll(make([]Value, 0, n), list.positional); err != nil {
			return args, err
		}
	}
	if list.star != nil {
		if args.Positional, err = f.spread(args.Positional, list.star); err != nil {
			return args, err
		}
	}
	if n := len(list.keywords); n > 0 {
		args.Keywords = make([]Keyword, n)
		for i, k := range list.keywords {
			args.Keywords[i].Name = k.name
			if args.Keywords[i].Value, err = k.value.eval(f); err != nil {
				return args, err
			}
		}
	}
	if list.starStar != nil {
		err = f.spreadKeywords(&args, list.starStar)
	}
	return args, err
}

func (f *frame) spread(positional []Value, e expr) ([]Value, error) {
	v, err := e.eval(f)
	if err != nil {
		return nil, err
	}
	items, err := f.th.Collect(v)
	return append(positional, items...), err
}

func (f *frame) spreadKeywords(args *Args, e expr) error {
	v, err := e.eval(f)
	if err != nil {
		return err
	}
	d, err := needDict(v, "the argument after **")
	if err != nil {
		return err
	}
	written := *args
	for key, value := range d.All() {
		name, ok := AsString(key)
		if !ok {
			return typeErrorf("keywords must be strings")
		}
		if written.keyword(name) != nil {
			return Unsupportedf("the keyword argument '%s' is repeated", name)
		}
		if err := checkKeyword(name); err != nil {
			return err
		}
		args.Keywords = append(args.Keywords, Keyword{name, value})
	}
	return f.th.Step(d.Len() * (1 + len(written.Keywords)/16))
}

func (e *filterExpr) eval(f *frame) (Value, error) { return e.evalOn(f, nil) }

// evalOn evaluates a chain of filters that starts with the text of a block.
func (e *filterExpr) evalOn(f *frame, blockText Value) (v Value, err error) {
	switch operand := e.operand.(type) {
	case nil:
		v = blockText
	case *filterExpr:
		v, err = operand.evalOn(f, blockText)
	default:
		v, err = operand.eval(f)
	}
	if err != nil {
		return nil, err
	}
	if e.apply == nil {
		return nil, f.failedAt(e.line, unknownFilter("TemplateRuntimeError", e.name, e.isTest))
	}
	if v, err = f.apply(e.apply, v, &e.args); err != nil {
		return nil, f.failedAt(e.line, err)
	}
	return v, checkFinite(e, v)
}
