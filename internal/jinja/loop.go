package jinja

import "errors"

func (n *forNode) exec(f *frame) error {
	iterable, err := n.iterable.eval(f)
	if err != nil {
		return err
	}
	if n.recursive == nil {
		return n.run(f, iterable, 0)
	}
	text, err := n.recurse(f.th, f, iterable, 0)
	if err != nil {
		return err
	}
	return f.emit(text)
}

func (n *forNode) recurse(th *Thread, parent *frame, iterable Value, depth int) (Value, error) {
	f := th.newFrame(n.recursive, parent, parent.environment)
	err := n.run(f, iterable, depth)
	text, err := f.finish(f.failedAt(n.line, err))
	return Str(text), err
}

func (n *forNode) run(f *frame, iterable Value, depth int) error {
	state := &loop{node: n, frame: f, parent: f.parent, iterable: iterable, index: -1, length: -1, depth: depth}
	if err := state.source.start(iterable); err != nil {
		return err
	}
	state.filtering = n.filter != nil
	completed, err := state.runBody()
	state.frame = nil
	f.leave(&n.body.scope)
	if completed || err != nil {
		return err
	}
	f.enter(&n.otherwise.scope)
	err = f.run(n.otherwise.statements)
	f.leave(&n.otherwise.scope)
	return err
}

// loop is the state of a for loop, and the value of its variable "loop".
type loop struct {
	node          *forNode
	frame, parent *frame // frame is nil once the loop is over
	iterable      Value
	source        cursor
	filtering     bool // source still needs the loop's filter
	inFilter      bool

	index, length, depth      int // length is -1 until it is needed
	previous, current, peeked Value
	lastChanged               Value
}

func (*loop) Type() string { return "LoopContext" }

// runBody reports whether a pass reached the end of the body. If none did,
// even through break or continue, Jinja runs the else block.
func (l *loop) runBody() (completed bool, err error) {
	n, f := l.node, l.frame
	for {
		item, err := l.peek()
		if item == nil || err != nil {
			return completed, err
		}
		l.previous, l.current, l.peeked = l.current, item, nil
		l.index++
		f.enter(&n.body.scope)
		if n.loopSlot >= 0 {
			f.slots[n.loopSlot] = l
		}
		if err := f.assign(n.target, item); err != nil {
			return completed, err
		}
		switch err := f.run(n.body.statements); {
		case err == nil:
			completed = true
		case errors.Is(err, errBreak):
			return completed, nil
		case !errors.Is(err, errContinue):
			return completed, err
		}
	}
}

// peek returns the next item without moving to it, or nil at the end.
func (l *loop) peek() (item Value, err error) {
	if l.peeked == nil {
		l.peeked, err = l.pull()
	}
	return l.peeked, err
}

// pull takes the next item that passes the filter, or nil at the end.
func (l *loop) pull() (Value, error) {
	n, f := l.node, l.frame
	if f == nil || l.inFilter {
		return nil, Unsupportedf("looking ahead in a loop from outside its body")
	}
	for {
		item, ok, err := l.source.next(f.th)
		if !ok || err != nil {
			return nil, err
		}
		if !l.filtering {
			return item, nil
		}
		if err := f.assign(n.filterTarget, item); err != nil {
			return nil, err
		}
		f.th.steps += n.filterCost
		l.inFilter = true
		passes, err := f.truth(n.filter)
		l.inFilter = false
		if err != nil {
			return nil, err
		}
		if passes {
			return n.filterTarget.eval(f) // Jinja packs an unpacked item anew
		}
	}
}

func (l *loop) size() (int, error) {
	if l.length >= 0 {
		return l.length, nil
	}
	if _, lazy := l.iterable.(*iterator); !lazy && !l.filtering {
		n, err := Len(l.iterable)
		if s, ok := AsString(l.iterable); ok && l.frame != nil {
			err = l.frame.th.scan(len(s))
		}
		l.length = n
		return n, err
	}
	var rest Tuple
	for {
		item, err := l.pull()
		if err != nil {
			return 0, err
		}
		if item == nil {
			break
		}
		if err := l.frame.th.growItems(len(rest), 1); err != nil {
			return 0, err
		}
		rest = append(rest, item)
	}
	l.source, l.filtering = cursor{source: rest}, false
	l.length = l.index + 1 + len(rest)
	if l.peeked != nil {
		l.length++
	}
	return l.length, nil
}

func (l *loop) Truth() (bool, error) {
	n, err := l.size()
	return n > 0, err
}

func (l *loop) Attr(name string) (Value, error) {
	switch name {
	case "index":
		return Int(l.index + 1), nil
	case "index0":
		return Int(l.index), nil
	case "first":
		return Bool(l.index == 0), nil
	case "last":
		next, err := l.peek()
		return Bool(next == nil), err
	case "length":
		n, err := l.size()
		return Int(n), err
	case "revindex":
		n, err := l.size()
		return Int(n - l.index), err
	case "revindex0":
		n, err := l.size()
		return Int(n - l.index - 1), err
	case "depth":
		return Int(l.depth + 1), nil
	case "depth0":
		return Int(l.depth), nil
	case "previtem":
		return orUndefined(l.previous, "loop.previtem"), nil
	case "nextitem":
		next, err := l.peek()
		return orUndefined(next, "loop.nextitem"), err
	case "cycle":
		return NewBuiltin(name, l.cycle), nil
	case "changed":
		return NewBuiltin(name, l.changed), nil
	}
	return nil, nil
}

func orUndefined(v Value, name string) Value {
	if v == nil {
		return Undefined{Name: name}
	}
	return v
}

func (l *loop) cycle(_ *Thread, args Args) (Value, error) {
	if len(args.Positional) == 0 || len(args.Keywords) > 0 {
		return nil, typeErrorf("loop.cycle() takes one or more positional arguments")
	}
	return args.Positional[l.index%len(args.Positional)], nil
}

func (l *loop) changed(th *Thread, args Args) (Value, error) {
	if len(args.Keywords) > 0 {
		return nil, typeErrorf("loop.changed() takes no keyword arguments")
	}
	if l.lastChanged != nil {
		if same, err := th.equal(l.lastChanged, Tuple(args.Positional)); same || err != nil {
			return Bool(false), err
		}
	}
	l.lastChanged = Tuple(args.Positional)
	return Bool(true), nil
}

// Call runs a recursive loop on another iterable.
func (l *loop) Call(th *Thread, args Args) (Value, error) {
	a, err := args.bind("loop", "iterable")
	if err != nil {
		return nil, err
	}
	if l.node.recursive == nil {
		return nil, typeErrorf("only a loop that is marked 'recursive' can be called")
	}
	return l.node.recurse(th, l.parent, a[0], l.depth+1)
}
