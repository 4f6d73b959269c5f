package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/manifest"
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

// Scopes returns what the macro needs to scope the selected models' tests, in at most limit bytes.
func (p *Project) Scopes(now time.Time, limit int) (scopes Scopes, err error) {
	if !p.HasScopeMacro() {
		return scopes, errors.New("the manifest lacks the macro that reads the scopes; run `dbtpart init`, and then `dbt parse`")
	}
	models, err := p.Selected()
	if models == nil && err != nil {
		return scopes, err
	}
	runs, err := p.readRuns()
	if err != nil {
		return scopes, err
	}
	last, offers := p.lastCall(), make([]scope.Offer, len(models))
	_ = inParallel(len(models), func(i int) error {
		offers[i] = models[i].offer(runs[p.Rewriter.Target.Name][models[i].ID], last, now)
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
	warehouse, _ := scope.For(p.Adapter)
	var held int
	scopes.Value, held = warehouse.Encode(slices.Concat(first, rest), limit)
	scopes.LeftOff = len(first) + len(rest) - held
	return scopes, nil
}

const notCompiled = "dbtpart compile has not been called for it on this target"

func (m *Model) offer(run *expectedRun, last dbtCall, now time.Time) scope.Offer {
	offer := scope.Offer{ID: m.ID, Target: m.project.Rewriter.Target.Name, Relation: m.RelationName, Checksum: m.Checksum, Doubt: notCompiled}
	tests := m.Tests()
	for _, test := range tests {
		choice := map[gjson.Type]string{gjson.True: "True", gjson.False: "False"}[test.Config.Get("meta.dbtpart.scope").Type]
		offer.Tests = append(offer.Tests, scope.OfferedTest{Test: test.evaluated, Rule: test.rule, Choice: cmp.Or(choice, "None")})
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
	// The run may have created the table. A stamp shows where its rows went; without one, the bound must hold then too.
	table := tests[0].table
	usual, first := table.marksOf(Written{Windows: offer.Windows}), table.marksOf(Written{Windows: offer.Windows, FirstRun: true})
	offer.Bound = first.bound
	if both := usual.common(first); both.stamp != nil {
		offer.Stamp, offer.Bound = both.stamp, usual.bound
	} else if usual.bound == nil || first.bound == nil {
		offer.Doubt = cmp.Or(offer.Doubt, marks{noStamp: both.noStamp, noBound: cmp.Or(usual.noBound, first.noBound)}.why())
	} else if both.bound == nil && m.Partitioned.Reach.Incremental {
		offer.Doubt = cmp.Or(offer.Doubt, both.why())
	}
	offer.Since, offer.Vars, offer.Microbatch = run.Since, run.Vars, m.Partitioned.Microbatch
	// A start and an end of different spans would name what lies between them.
	offer.NamedByVars = len(m.Partitioned.Env) == 0 && (len(m.Partitioned.Vars) == 1 || len(m.Partitioned.Vars) > 1 && len(run.Spans) == 1)
	if ran {
		offer.Until = now.Add(trustedFor)
	}
	return offer
}

// Installation is what Init did.
type Installation struct {
	Path    string
	Existed bool
	// Unhooked is set when the project overrides every macro from which ours could be called.
	Unhooked bool
}

// Init adds the macro that lets dbt use the scopes. It never overwrites a file.
func Init(options manifest.Options) (done Installation, err error) {
	p, err := manifest.Open(options)
	if err != nil {
		return done, err
	}
	if p.Dir == "" {
		return done, errors.New("there is no dbt_project.yml beside the manifest; run `dbtpart init` in the project, or give --project-dir")
	}
	own := p.Macros.Package(p.ProjectName)
	if macro := own[scope.MacroName]; macro != nil {
		if text, _ := os.ReadFile(p.File(macro.Package, macro.Path)); strings.Contains(string(text), scope.MacroName) {
			return Installation{Path: p.File(macro.Package, macro.Path), Existed: true}, nil
		}
	}
	taken := slices.DeleteFunc(slices.Clone(scope.Hooks), func(hook string) bool { return own[hook] == nil || isOurHook(own[hook]) })
	done = Installation{Path: filepath.Join(p.Dir, p.MacroFolder(), "dbtpart.sql"), Unhooked: len(taken) == len(scope.Hooks)}
	if err := os.MkdirAll(filepath.Dir(done.Path), 0o777); err != nil {
		return done, err
	}
	file, err := os.OpenFile(done.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		text, _ := os.ReadFile(done.Path)
		done.Existed = strings.Contains(string(text), "macro "+scope.MacroName+"(")
		if done.Existed {
			return done, nil
		}
		return done, fmt.Errorf("%s exists, and holds something else; rename it, and run `dbtpart init` again", done.Path)
	} else if err != nil {
		return done, err
	}
	_, err = file.WriteString(scope.MacroFile(taken))
	return done, errors.Join(err, file.Close())
}
