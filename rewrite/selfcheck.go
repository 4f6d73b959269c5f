package rewrite

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// Outcome is how our SQL compares with what dbt compiled.
type Outcome string

// The outcomes of a self-check.
const (
	Equal  Outcome = "equal"
	Differ Outcome = "differs"
	// NeedsWarehouse nodes asked it a question when dbt compiled them.
	NeedsWarehouse Outcome = "needs_warehouse"
	// Unsupported nodes use something that dbtpart leaves to dbt.
	Unsupported Outcome = "unsupported"
	// Unchecked nodes have no compiled SQL, or read an input that dbt did not record.
	Unchecked Outcome = "unchecked"
)

// Check is the result of a self-check.
type Check struct {
	Outcome Outcome
	Reason  string
	trace   dbtcontext.Trace
}

// SelfCheck evaluates a node with the inputs that dbt had, and compares the
// result with the manifest's compiled_code.
func (r *Rewriter) SelfCheck(node *manifest.Node) Check {
	theirs, ok := node.CompiledCode()
	if !ok {
		return Check{Outcome: Unchecked, Reason: "the manifest has no compiled SQL for it"}
	}
	var best Check
	bestAgreement := -1
	for _, in := range r.possibleInputs(node) {
		var check Check
		ours, err := r.Engine.Select(node, in, &check.trace)
		var agreement int
		switch {
		case err == nil && strings.TrimSpace(ours) == strings.TrimSpace(theirs):
			check.Outcome = Equal
			return check
		case err == nil:
			check.Outcome = Differ
			agreement, check.Reason = firstDifference(theirs, ours)
		case is[*dbtcontext.NeedsWarehouse](err):
			// dbt may have taken this branch, so a difference on the other proves nothing.
			check.Outcome, check.Reason, agreement = NeedsWarehouse, r.explain(node, err), len(theirs)+1
		case is[*dbtcontext.MissingInput](err) || is[*dbtcontext.MissingVar](err):
			check.Outcome, check.Reason, agreement = Unchecked, r.explain(node, err), len(theirs)
		default:
			check.Outcome, check.Reason, agreement = Unsupported, r.explain(node, err), len(theirs)
		}
		if doubt := r.unrecordedInput(&check.trace); doubt != "" && (check.Outcome == Differ || stopsDbt(err)) {
			check.Outcome, check.Reason = Unchecked, doubt
		} else if check.Outcome == Differ && check.trace.Tables {
			check.Outcome, check.Reason = NeedsWarehouse, "it asks the warehouse for columns or relations, and dbt got other answers than catalog.json has"
		}
		if agreement > bestAgreement {
			best, bestAgreement = check, agreement
		}
	}
	return best
}

// possibleInputs lists the states that dbt may have compiled the node in.
func (r *Rewriter) possibleInputs(node *manifest.Node) []*dbtcontext.Inputs {
	inputs := []*dbtcontext.Inputs{r.recordedInputs()}
	if node.Kind != "model" || node.IsEphemeral() {
		return inputs
	}
	existing := *inputs[0]
	existing.TableExists = true
	inputs = append(inputs, &existing)
	if node.IsMicrobatch() && r.Project.DbtVersion.AtLeast(2) {
		instant := time.Date(2025, 1, 1, 1, 1, 1, 0, time.UTC)
		for _, in := range inputs {
			in.Batch = &dbtcontext.Batch{Start: instant, End: instant, Dummy: true}
		}
	}
	return inputs
}

// unrecordedInput names an input in trace whose value at dbt's call we do not know.
func (r *Rewriter) unrecordedInput(trace *dbtcontext.Trace) string {
	invocation := cmp.Or(r.Project.Invocation, &manifest.Invocation{})
	switch {
	case invocation.AltersRefs:
		return "dbt compiled it with --defer, --empty or --sample"
	case len(trace.Assumed) > 0 && !trace.Tables:
		return trace.Assumed[0]
	case len(trace.Envs) > 0:
		return "it reads the environment variable " + trace.Envs[0] + ", which dbt does not record"
	case len(trace.Vars) > 0 && !invocation.KnowsVars:
		return "it reads the var " + trace.Vars[0] + ", and no run_results.json records dbt's --vars"
	case trace.Target && invocation.Target == "":
		return "it reads target, and dbt did not record which it used"
	case trace.Clock:
		return "it reads the clock"
	case trace.Invocation && r.Project.Invocation == nil:
		return "it reads the command, and no run_results.json records it"
	}
	return ""
}

// firstDifference returns the length of the common start, and describes the line that follows it.
func firstDifference(theirs, ours string) (int, string) {
	common := 0
	for common < min(len(theirs), len(ours)) && theirs[common] == ours[common] {
		common++
	}
	start := strings.LastIndexByte(theirs[:common], '\n') + 1
	line := func(text string) string {
		text, _, _ = strings.Cut(text[start:], "\n")
		return text
	}
	return common, fmt.Sprintf("line %d of dbt's SQL is %.120q, and ours is %.120q", strings.Count(theirs[:start], "\n")+1, line(theirs), line(ours))
}
