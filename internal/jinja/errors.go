package jinja

import (
	"errors"
	"fmt"
)

// The kinds of Error that are not Python's.
const (
	// KindUnsupported: Python might give a value, but not one that this package
	// can promise to match.
	KindUnsupported = "Unsupported"
	// KindLimit: the template needs more steps, depth or memory than allowed.
	KindLimit = "Limit"
)

const kindSyntax = "TemplateSyntaxError"

// Frame is one level of an error's call stack.
type Frame struct {
	Template string
	Macro    string // empty at the top level
	Line     int
}

// Error is the type of every error from Parse, a render or a macro call.
type Error struct {
	Kind    string // Python's class, KindUnsupported, KindLimit, or "" for a host's error
	Message string
	Stack   []Frame // outermost first
	Cause   error
}

func (e *Error) Error() string {
	text := e.Message
	if e.Kind != "" {
		text = e.Kind + ": " + text
	}
	if len(e.Stack) == 0 || e.Stack[len(e.Stack)-1].Template == "" { // a line of a nameless snippet tells nothing
		return text
	}
	at := e.Stack[len(e.Stack)-1]
	return fmt.Sprintf("%s:%d: %s", at.Template, at.Line, text)
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an error that Python raises too. kind is Python's class.
func Errorf(kind, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), Cause: errors.Unwrap(err)}
}

// Unsupportedf returns an error for something that Python might accept.
func Unsupportedf(format string, args ...any) error {
	return Errorf(KindUnsupported, format, args...)
}

func limitf(format string, args ...any) error {
	return Errorf(KindLimit, format, args...)
}

func typeErrorf(format string, args ...any) error {
	return Errorf("TypeError", format, args...)
}

func valueErrorf(format string, args ...any) error {
	return Errorf("ValueError", format, args...)
}

// hasKind reports whether err is an Error of one of the given kinds.
func hasKind(err error, kinds ...string) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		for _, kind := range kinds {
			if e.Kind == kind {
				return true
			}
		}
	}
	return false
}

// withFrame adds an outer frame. It copies, since a host may return one error
// to many renders.
func withFrame(err error, at Frame) *Error {
	result := Error{Message: err.Error(), Cause: err}
	if inner, ok := errors.AsType[*Error](err); ok {
		result.Kind, result.Stack = inner.Kind, inner.Stack
		if error(inner) == err { //nolint:errorlint // asks whether a host wrapped it
			result = *inner
		}
	}
	result.Stack = append([]Frame{at}, result.Stack...)
	return &result
}

type returnSignal struct{ value Value }

func (*returnSignal) Error() string { return "return() was called outside a macro" }

// Return returns the error that makes the nearest macro call yield v. A call
// block's caller() lets it pass.
func Return(v Value) error { return &returnSignal{v} }
