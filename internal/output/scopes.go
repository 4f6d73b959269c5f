package output

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/scope"
)

// Scopes is the value of scope.Variable.
type Scopes struct {
	Value string
	// Whole says why some models' tests will not be scoped, and LeftOff counts those that did not fit.
	Whole   []string
	LeftOff int
}

// What dbt has run is known only up to now, so a scope that rests on it alone soon lapses.
const trustedFor = 10 * time.Minute

// OfferScopes returns what the macro needs to scope the selected models' tests, in at most limit bytes.
func OfferScopes(p *project.Project, now time.Time, limit int) (scopes Scopes, err error) {
	if !p.HasScopeMacro() {
		return scopes, errors.New("the manifest lacks the macro that reads the scopes; run `dbtpart init`, and then `dbt parse`")
	}
	models, err := p.Selected()
	if models == nil && err != nil {
		return scopes, err
	}
	runs, err := readRuns(p)
	if err != nil {
		return scopes, err
	}
	last, offers := lastCall(p), make([]scope.Offer, len(models))
	_ = parallel.For(len(models), func(i int) error {
		offers[i] = offerOf(p, models[i], runs[p.Rewriter.Target.Name][models[i].ID], last, now)
		return nil
	})
	// A where on the clock must go even from a whole test, so those models come first.
	var first, rest []scope.Offer
	for i, offer := range offers {
		has := func(is func(scope.Rule) bool) bool {
			return slices.ContainsFunc(offer.Tests, func(test scope.OfferedTest) bool { return is(test.Rule) })
		}
		switch {
		case has(func(rule scope.Rule) bool { return len(rule.ClockConditions) > 0 }):
			first = append(first, offer)
		case !has(func(rule scope.Rule) bool { return rule.Kind != scope.Whole }):
		case offer.Doubt == "":
			rest = append(rest, offer)
		case offer.Doubt != notCompiled || len(runs[p.Rewriter.Target.Name]) == 0:
			scopes.Whole = append(scopes.Whole, "tests on "+models[i].Label+" are whole: "+offer.Doubt)
		}
	}
	narrower, _ := scope.For(p.Warehouse)
	var held int
	scopes.Value, held = narrower.Encode(slices.Concat(first, rest), limit)
	scopes.LeftOff = len(first) + len(rest) - held
	return scopes, nil
}

const notCompiled = "dbtpart compile has not been called for it on this target"

func offerOf(p *project.Project, m *project.Model, run *expectedRun, last dbtCall, now time.Time) scope.Offer {
	offer := scope.Offer{ID: m.ID, Target: p.Rewriter.Target.Name, Relation: m.RelationName, Checksum: m.Checksum, Doubt: notCompiled}
	tests := m.Tests()
	for _, test := range tests {
		offer.Tests = append(offer.Tests, test.Offered())
	}
	if len(tests) == 0 || run == nil {
		return offer
	}
	ran, doubt := last.compare(m, run)
	offer.Doubt = cmp.Or(run.Doubt, doubt)
	if run.Checksum != m.Checksum {
		offer.Doubt = modelChanged
	}
	for _, span := range run.Spans {
		windows, fit := m.Partitioned.Split(span, partition.MaxPartitionsPerModel)
		offer.Windows = append(offer.Windows, windows...)
		if !fit {
			offer.Doubt = "it has too many partitions to test"
		}
	}
	if len(offer.Windows) == 0 {
		offer.Doubt = notCompiled
	}
	m.BoundOffer(&offer)
	offer.Since, offer.Vars, offer.Microbatch = run.Since, run.Vars, m.Partitioned.Microbatch
	// A start and an end of different spans would name what lies between them.
	offer.NamedByVars = len(m.Partitioned.Env) == 0 && (len(m.Partitioned.Vars) == 1 || len(m.Partitioned.Vars) > 1 && len(run.Spans) == 1)
	if ran {
		offer.Until = now.Add(trustedFor)
	}
	return offer
}
