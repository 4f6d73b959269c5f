package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// NeedsDbt is the error for SQL that only dbt can make.
type NeedsDbt struct{ Reason string }

func (e *NeedsDbt) Error() string { return e.Reason }

const pastLimit = "its Jinja passes a limit: "

// PassesLimit reports whether the evaluator gave up at one of its limits.
func (e *NeedsDbt) PassesLimit() bool { return strings.HasPrefix(e.Reason, pastLimit) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// stopsDbt reports whether dbt would fail in the same way, so that leaving the model to it is no help.
func stopsDbt(err error) bool {
	return is[*dbtcontext.Rejected](err) || is[*dbtcontext.MissingVar](err)
}

// classify turns a failed evaluation into a NeedsDbt, or into an error for the user to mend.
func (r *Rewriter) classify(node *manifest.Node, err error) error {
	if err == nil || is[*NeedsDbt](err) {
		return err
	}
	place, cause := r.locate(node, err)
	if stopsDbt(err) {
		return fmt.Errorf("%s: %s: %s", place, node.Label, cause)
	}
	return &NeedsDbt{r.explain(node, err)}
}

// explain gives the cause of a failed evaluation with its place, which is
// relative to the project so that it is the same on every machine.
func (r *Rewriter) explain(node *manifest.Node, err error) string {
	place, cause := r.locate(node, err)
	return cause + ", at " + r.Project.Files.Relative(place)
}

// locate returns the innermost file:line of the user's own, and the cause without a stack.
func (r *Rewriter) locate(node *manifest.Node, err error) (place, cause string) {
	place, cause = r.Project.Files.Path(node.Package, node.Path)+":1", err.Error()
	failure, ok := errors.AsType[*jinja.Error](err)
	if !ok {
		return place, cause
	}
	cause = failure.Message
	switch failure.Kind {
	case "":
	case jinja.KindUnsupported:
		if !strings.HasPrefix(cause, "it ") && !strings.HasPrefix(cause, "dbtpart ") {
			cause = "dbtpart does not reproduce this Jinja: " + cause
		}
	case jinja.KindLimit:
		cause = pastLimit + cause
	default:
		cause = "its Jinja fails with " + failure.Kind + ": " + cause
	}
	at := func(packageName, path, source string, line int) string {
		return fmt.Sprintf("%s:%d", r.Project.Files.Path(packageName, path), r.Project.Files.FirstLine(packageName, path, source)+line-1)
	}
	for _, frame := range failure.Stack {
		if owner := r.Project.Node(frame.Template); owner != nil {
			source, _ := owner.RawCode()
			place = at(owner.Package, owner.Path, source, frame.Line)
		}
		i := slices.IndexFunc(r.Project.Macros.All, func(macro *manifest.Macro) bool { return macro.ID == frame.Template })
		if i >= 0 && r.Project.Macros.All[i].Package == r.Project.ProjectName {
			macro := r.Project.Macros.All[i]
			place = at(macro.Package, macro.Path, macro.Source, frame.Line)
		}
	}
	return place, cause
}
