package sqldiff

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// varEvidence is what a state's compiled SQL tells of its vars. A manifest does
// not keep the vars of dbt_project.yml, so the state is evaluated with today's.
type varEvidence struct {
	// drifts has the models that dbt compiled to other SQL than today's vars give.
	drifts map[string]Change
	// reads has each model's vars, and settled those of which some compiled SQL showed the value.
	reads   map[string][]string
	settled map[string]bool
}

func examineVars(state *project.Project) varEvidence {
	evidence := varEvidence{map[string]Change{}, map[string][]string{}, map[string]bool{}}
	replays := make([]*replay, len(state.Partitioned))
	for _, m := range state.Partitioned {
		evidence.reads[m.ID] = defaulted(state, m.Reach.Vars)
	}
	_ = parallel.For(len(replays), func(i int) error {
		if m := state.Partitioned[i]; m.Err == nil && len(evidence.reads[m.ID]) > 0 {
			replays[i] = closestReplay(state, m)
		}
		return nil
	})
	for i, closest := range replays {
		if closest == nil {
			continue
		}
		m := state.Partitioned[i]
		names := defaulted(state, closest.trace.Vars)
		if len(names) == 0 || (closest.script.changed() != "" && !closest.blamesVars(state, m)) {
			continue
		}
		if closest.script.changed() != "" {
			path := "state/" + m.Label + ".sql"
			evidence.drifts[m.ID] = Change{Form: Select, Diff: closest.script.unified(path, path),
				Why: "dbt compiled the state with another value of the var " + strings.Join(names, " or ")}
		}
		for _, name := range names {
			// A var of dbt's command line hid the default.
			if _, given := state.CommandVars.GetStr(name); !given {
				evidence.settled[name] = true
			}
		}
	}
	return evidence
}

// defaulted keeps the vars that take their value from the project's files.
func defaulted(project *project.Project, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if project.UserVars != nil {
			if _, given := project.UserVars.GetStr(name); given {
				return true
			}
		}
		return project.Rewriter.IsPartitionVar(name)
	})
}

// replay is an evaluation that tries to give what dbt compiled.
type replay struct {
	at          time.Time
	tableExists bool
	sql         string
	trace       dbtcontext.Trace
	script      edits // from dbt's SQL to ours
}

// closestReplay tries each partition that dbt's SQL mentions, since no run_results.json may name it.
func closestReplay(state *project.Project, m *manifest.Partitioned) (closest *replay) {
	compiled, ok := m.CompiledCode()
	if !ok || (state.Invocation != nil && state.Invocation.AltersRefs) {
		return nil
	}
	const maxGuesses = 64
	guesses := []time.Time{fixedNow}
	for _, figure := range cut(compiled) {
		at, isTime := readTime(figure)
		hours := 1
		if len(figure) <= len(time.DateOnly) && m.Grain == partition.Hour && at.Hour() == 0 {
			hours = 24
		}
		for hour := range hours {
			guess := time.Date(at.Year(), at.Month(), at.Day(), at.Hour()+hour, 0, 0, 0, m.Location())
			if isTime && len(guesses) < maxGuesses && !slices.ContainsFunc(guesses, guess.Equal) {
				guesses = append(guesses, guess)
			}
		}
	}
	for _, at := range guesses {
		for _, tableExists := range []bool{true, false} {
			sql, trace, err := state.Rewriter.Replay(m, at, state.StartedAt, tableExists)
			if err != nil {
				continue
			}
			next := &replay{at, tableExists, sql, trace, diffLines(tidy(compiled), tidy(sql))}
			if closest == nil || next.distance() < closest.distance() {
				closest = next
			}
			if closest.distance() == 0 {
				return closest
			}
		}
	}
	return closest
}

// distance counts the lines that differ, and then the figures in them.
func (r *replay) distance() int {
	var sides [2][]string
	lines := 0
	for _, e := range r.script {
		if i := strings.IndexByte("-+", e.sign); i >= 0 {
			sides[i], lines = append(sides[i], cut(e.line)...), lines+1
		}
	}
	figures := 0
	for i := range min(len(sides[0]), len(sides[1])) {
		if sides[0][i] != sides[1][i] {
			figures++
		}
	}
	return lines<<20 + figures
}

// blamesVars reports whether nothing that dbt left unrecorded could explain the difference.
func (r *replay) blamesVars(state *project.Project, m *manifest.Partitioned) bool {
	guessedTarget := r.trace.Target && (state.Invocation == nil || state.Invocation.Target == "")
	if guessedTarget || r.trace.Tables || slices.ContainsFunc(r.trace.Envs, func(name string) bool { return !state.Rewriter.IsPartitionVar(name) }) {
		return false
	}
	if state.Invocation != nil && state.Invocation.KnowsVars && !r.trace.Clock {
		return true
	}
	// The partition and the clock were guessed well if dbt's SQL has every figure that follows them.
	const later = 400*24*time.Hour + time.Hour + time.Minute + time.Second + time.Millisecond
	moved, _, err := state.Rewriter.Replay(m, r.at.Add(later), state.StartedAt.Add(later), r.tableExists)
	compiled, _ := m.CompiledCode()
	accounted := slices.Concat(cut(moved), cut(compiled))
	for i, piece := range cut(r.sql) {
		if i%2 == 1 && !slices.Contains(accounted, piece) {
			return false
		}
	}
	return err == nil && !r.trace.Invocation
}

// notes names the vars whose earlier default nothing showed.
func (e varEvidence) notes(current *side) []string {
	unknown := map[string]bool{}
	for id := range current.models {
		for _, name := range e.reads[id] {
			if !e.settled[name] {
				unknown[name] = true
			}
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return []string{"The state has no dbt_project.yml of its own, and no compiled SQL that shows its value of " + someOf(slices.Sorted(maps.Keys(unknown))) +
		", so a changed var default would not show. Copy its dbt_project.yml beside its manifest.json."}
}
