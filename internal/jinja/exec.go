package jinja

import (
	"errors"
	"strconv"
)

// The signals of {% break %} and {% continue %}. Their text is the error for
// one that stands outside a loop.
var (
	errBreak    = errors.New("{% break %} is outside a loop")
	errContinue = errors.New("{% continue %} is outside a loop")
)

func (f *frame) run(statements []statement) error {
	for i := range statements {
		s := &statements[i]
		err := f.th.Step(s.cost)
		if err == nil {
			err = s.exec(f)
		}
		if err != nil {
			return f.failedAt(s.line, err)
		}
	}
	return nil
}

func (n *textNode) exec(f *frame) error {
	if f.native != nil {
		return f.emit(Str(n.text))
	}
	return f.th.write(n.text)
}

func (n *outputNode) exec(f *frame) error {
	v, err := n.value.eval(f)
	if err != nil {
		return err
	}
	if f.native != nil {
		return f.emitNative(n.value, v)
	}
	return f.th.writeValue(v)
}

func (th *Thread) writeValue(v Value) error {
	switch v := v.(type) {
	case Str:
		return th.write(string(v))
	case Int:
		th.output = strconv.AppendInt(th.output, int64(v), 10)
		return checkTextSize(len(th.output))
	}
	text, err := th.str(v)
	if err != nil {
		return err
	}
	return th.write(text)
}

// emit outputs a value that Jinja does not convert to a string first.
func (f *frame) emit(v Value) error {
	if f.native != nil && f.captures == 0 && f.parent == nil {
		return f.native.add(f.th, v)
	}
	text, ok := AsString(v)
	if !ok {
		return Unsupportedf("a block gives a %s, where Jinja needs a string", v.Type())
	}
	return f.th.write(text)
}

func (n *doNode) exec(f *frame) error {
	_, err := n.value.eval(f)
	return err
}

func (n *jumpNode) exec(*frame) error { return n.signal }

func (n *ifNode) exec(f *frame) error {
	for i := range n.branches {
		b := &n.branches[i]
		holds, err := f.truth(b.test)
		if err != nil {
			return f.failedAt(b.line, err)
		}
		if holds {
			return f.run(b.body)
		}
	}
	return f.run(n.otherwise)
}

func (f *frame) truth(e expr) (bool, error) {
	v, err := e.eval(f)
	if err != nil {
		return false, err
	}
	return Truth(v)
}

func (n *setNode) exec(f *frame) error {
	if err := f.checkNamespaces(n.target); err != nil {
		return err
	}
	v, err := n.value.eval(f)
	if err != nil {
		return err
	}
	return f.assign(n.target, v)
}

// checkNamespaces fails for {% set x.name %} where x is no namespace, before
// the value is evaluated.
func (f *frame) checkNamespaces(target expr) error {
	switch target := target.(type) {
	case *namespaceRef:
		v, err := target.namespace.eval(f)
		if _, ok := v.(*namespace); err == nil && !ok {
			return Errorf("TemplateRuntimeError", "cannot assign an attribute of '%s', which is not a namespace()", target.namespace.name)
		}
		return err
	case *tupleExpr:
		for _, item := range target.items {
			if err := f.checkNamespaces(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *frame) assign(target expr, v Value) error {
	switch target := target.(type) {
	case *nameExpr:
		f.slots[target.slot] = v
	case *namespaceRef:
		object, err := target.namespace.eval(f)
		if err != nil {
			return err
		}
		ns, ok := object.(*namespace)
		if !ok {
			return Unsupportedf("assigning a block to an attribute of a %s", object.Type())
		}
		if i := ns.attributes.find(target.name); i >= 0 {
			ns.attributes.entries[i].value = v
			return nil
		}
		return f.th.store(&ns.attributes, Str(target.name), v)
	case *tupleExpr:
		items, err := f.th.unpack(v, len(target.items))
		for i := 0; err == nil && i < len(items); i++ {
			err = f.assign(target.items[i], items[i])
		}
		return err
	}
	return nil
}

// unpack returns the items of v, which must number n.
func (th *Thread) unpack(v Value, n int) ([]Value, error) {
	th.steps += n / 4
	if items, ok := sequenceItems(v); ok && len(items) == n {
		return items, nil
	}
	var c cursor
	if err := c.start(v); err != nil {
		return nil, err
	}
	items := make([]Value, 0, n)
	for {
		item, ok, err := c.next(th)
		switch {
		case err != nil:
			return nil, err
		case ok && len(items) == n:
			return nil, valueErrorf("too many values to unpack (expected %d)", n)
		case !ok && len(items) < n:
			return nil, valueErrorf("not enough values to unpack (expected %d, got %d)", n, len(items))
		case !ok:
			return items, nil
		}
		items = append(items, item)
	}
}

func (n *captureNode) exec(f *frame) error {
	f.enter(&n.body.scope)
	v, err := n.capture(f)
	f.leave(&n.body.scope)
	switch {
	case err != nil:
		return err
	case n.target == nil:
		return f.emit(v)
	}
	return f.assign(n.target, v)
}

func (n *captureNode) capture(f *frame) (Value, error) {
	start := len(f.th.output)
	f.captures++
	err := f.run(n.body.statements)
	f.captures--
	if err != nil {
		f.th.output = f.th.output[:start]
		return nil, err
	}
	text, err := f.th.takeOutput(start)
	if n.filter == nil || err != nil {
		return Str(text), err
	}
	return n.filter.evalOn(f, Str(text))
}

func (n *withNode) exec(f *frame) error {
	f.enter(&n.body.scope)
	defer f.leave(&n.body.scope)
	for i, target := range n.targets {
		v, err := n.values[i].eval(f)
		if err == nil {
			err = f.assign(target, v)
		}
		if err != nil {
			return err
		}
	}
	return f.run(n.body.statements)
}

func (n *macroNode) exec(f *frame) error {
	if n.target != nil {
		f.slots[n.target.slot] = &macro{n.definition, f, f.environment}
	}
	return nil
}

func (n *callNode) exec(f *frame) error {
	callee, err := n.call.callee.eval(f)
	if err != nil {
		return err
	}
	args, err := f.arguments(&n.call.args)
	if err != nil {
		return err
	}
	if args.keyword("caller") != nil {
		return Unsupportedf("a call block that also passes 'caller'")
	}
	args.Keywords = append(args.Keywords, Keyword{"caller", &macro{n.caller, f, f.environment}})
	v, err := f.th.Call(callee, args)
	if err != nil {
		return err
	}
	return f.emit(v)
}
