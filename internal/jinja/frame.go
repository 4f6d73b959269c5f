package jinja

import (
	"slices"
	"sync"
)

// environment is what a macro keeps from the render that defined it.
type environment struct {
	globals Globals
	native  *nativeOutput // nil in a text render
}

// frame is one run of a function.
type frame struct {
	environment
	th       *Thread
	function *function
	parent   *frame
	slots    []Value // nil while unassigned

	// Every frame writes to the end of the thread's one buffer.
	outputStart int
	captures    int // open set and filter blocks
	ownsOutput  bool
	wasNative   bool

	errorLine int // where the error that is unwinding arose
}

var (
	framePool  = sync.Pool{New: func() any { return new(frame) }}
	outputPool = sync.Pool{New: func() any { return new([]byte) }}
)

func (th *Thread) newFrame(fn *function, parent *frame, env environment) *frame {
	f := framePool.Get().(*frame)
	f.environment, f.th, f.function, f.parent = env, th, fn, parent
	f.slots = slices.Grow(f.slots, fn.slots)[:fn.slots]
	f.ownsOutput = th.pooledOutput == nil
	if f.ownsOutput {
		th.pooledOutput = outputPool.Get().(*[]byte)
		th.output = (*th.pooledOutput)[:0]
	}
	f.outputStart = len(th.output)
	f.wasNative, th.native = th.native, env.native != nil
	th.steps += fn.slots / 8
	return f
}

// finish ends the frame. It returns its output, or err with the frame added.
func (f *frame) finish(err error) (text string, _ error) {
	th := f.th
	if err == nil {
		text, err = th.takeOutput(f.outputStart)
	}
	// A return on its way to a macro needs no stack.
	if _, returning := err.(*returnSignal); err != nil && (!returning || f.function.name == "") { //nolint:errorlint // a wrapped one gets a frame
		err = withFrame(err, Frame{f.function.template, f.function.name, f.errorLine})
	}
	th.output, th.native = th.output[:f.outputStart], f.wasNative
	if f.ownsOutput {
		*th.pooledOutput = th.output
		outputPool.Put(th.pooledOutput)
		th.output, th.pooledOutput = nil, nil
	}
	if !f.function.captured {
		clear(f.slots)
		*f = frame{slots: f.slots[:0]}
		framePool.Put(f)
	}
	return text, err
}

func (th *Thread) write(text string) error {
	if err := checkTextSize(len(th.output) + len(text)); err != nil {
		return err
	}
	th.output = append(th.output, text...)
	th.steps += len(text) / bytesPerStep
	return nil
}

// takeOutput removes and returns what was written since start.
func (th *Thread) takeOutput(start int) (string, error) {
	written := th.output[start:]
	th.output = th.output[:start]
	return string(written), th.allocate(len(written))
}

// failedAt records the line of err, unless a more exact one is known.
func (f *frame) failedAt(line int, err error) error {
	if f.errorLine == 0 && err != errBreak && err != errContinue { //nolint:errorlint // never wrapped
		f.errorLine = line
	}
	return err
}

func (f *frame) outer(hops int) *frame {
	for ; hops > 0; hops-- {
		f = f.parent
	}
	return f
}

func (f *frame) enter(scope *scopeLayout) {
	for _, slot := range scope.assigned {
		f.slots[slot] = nil
	}
	for _, a := range scope.aliases {
		f.slots[a.slot] = f.outer(a.hops).slots[a.from]
	}
	f.th.steps += len(scope.assigned) / 8
}

// outOfScope fills the slots of a scope that is not running. Only a macro that
// has left the scope can meet it, and what Jinja gives then is an accident.
type outOfScope struct{}

func (outOfScope) Type() string { return "missing" }

func (f *frame) leave(scope *scopeLayout) {
	for _, slot := range scope.assigned {
		f.slots[slot] = outOfScope{}
	}
}

func (f *frame) global(name string) (Value, error) {
	if f.globals != nil {
		if v, err := f.globals.Lookup(f.th, name); v != nil || err != nil {
			return v, err
		}
	}
	if v := builtinGlobals[name]; v != nil {
		return v, nil
	}
	return Undefined{Name: name}, nil
}
