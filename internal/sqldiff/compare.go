package sqldiff

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/manifest"
)

// ReportVersion changes only when a reader of the earlier JSON could be misled.
const ReportVersion = 1

// Report is what differs.
type Report struct {
	FormatVersion int `json:"format_version"`
	// Compared counts the models of either side.
	Compared int           `json:"compared"`
	Models   []ModelChange `json:"models"`
	// Downstream are the tables that read a changed model, and may need a backfill.
	Downstream []string `json:"downstream"`
	// Notes say what could not be compared.
	Notes []string `json:"notes"`

	patch string
}

// Status says what became of a model.
type Status string

// The statuses.
const (
	Added   Status = "added"
	Removed Status = "removed"
	Changed Status = "changed"
)

// ModelChange is all that differs in one model.
type ModelChange struct {
	Name     string       `json:"name"`
	UniqueID string       `json:"unique_id"`
	Status   Status       `json:"status"`
	Facts    []FactChange `json:"facts,omitempty"`
	Changes  []Change     `json:"changes,omitempty"`
}

// FactChange is a setting that differs. An unset one is "".
type FactChange struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Change is one edit, shown once for all the partitions that have it.
type Change struct {
	Form Form   `json:"form"`
	Test string `json:"test,omitempty"`
	// Node is the view or the function, as view.NAME or function.NAME.
	Node string `json:"node,omitempty"`
	// Partitions are those that it touches, of Tried. Diff is that of the first.
	Partitions []string `json:"partitions,omitempty"`
	Tried      int      `json:"tried,omitempty"`
	// AlsoIn lists the other forms that have just this edit.
	AlsoIn []Form `json:"also_in,omitempty"`
	// Why says why it is not SQL that is shown.
	Why  string `json:"why,omitempty"`
	Diff string `json:"diff"`

	spans string // Partitions, with neighbours joined
}

// Differs reports whether there is a difference.
func (r *Report) Differs() bool { return len(r.Models) > 0 }

// pair is one model on both sides. Either may be nil.
type pair struct {
	id            string
	before, after *model
}

// compareAll compares the models one at a time, so that few are held at once.
// Amend may add to a model's change before it is judged.
func compareAll(current *side, earlier []string, load func(id string) (pair, error), amend func(pair, *ModelChange)) (*Report, error) {
	ids := slices.Collect(maps.Keys(current.models))
	for _, id := range earlier {
		if current.models[id] == nil && current.covers(id) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 && current.HasSelectors() {
		_, err := current.Selected()
		return nil, err
	}
	slices.Sort(ids)
	changes, problems := make([]ModelChange, len(ids)), make([]error, len(ids))
	_ = parallel.For(len(ids), func(i int) error {
		both, err := load(ids[i])
		if err == nil && both.after != nil {
			err = both.after.err
		}
		problems[i] = err
		if err == nil {
			changes[i] = both.compare()
			changes[i].Changes = append(changes[i].Changes, current.compareUpstream(both)...)
			amend(both, &changes[i])
		}
		return nil
	})
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	report := &Report{FormatVersion: ReportVersion, Compared: len(ids), Models: []ModelChange{}, Downstream: []string{}, Notes: []string{}}
	readers := map[*manifest.Node]bool{}
	for _, change := range changes {
		if change.Status != Changed || len(change.Facts)+len(change.Changes) > 0 {
			report.Models = append(report.Models, change)
		}
		if change.altersRows() {
			current.downstream(change.UniqueID, readers)
		}
	}
	for node := range readers {
		if (node.Kind == "model" || node.Kind == "snapshot") && !node.IsEphemeral() && node.Materialized != "view" {
			report.Downstream = append(report.Downstream, node.Label)
		}
	}
	slices.Sort(report.Downstream)
	return report, nil
}

func (c ModelChange) altersRows() bool {
	return c.Status != Changed || slices.ContainsFunc(c.Changes, func(change Change) bool { return change.Form != Test }) ||
		slices.ContainsFunc(c.Facts, func(fact FactChange) bool { return !strings.HasPrefix(fact.Name, "test ") && fact.Name != "lookback" })
}

func (p pair) compare() ModelChange {
	switch {
	case p.after == nil:
		return ModelChange{Name: p.before.name, UniqueID: p.id, Status: Removed}
	case p.before == nil:
		return p.added()
	}
	change := ModelChange{Name: p.after.name, UniqueID: p.id, Status: Changed, Facts: compareFacts(p.before.facts, p.after.facts)}
	recut := slices.ContainsFunc(change.Facts, func(fact FactChange) bool {
		return slices.Contains([]string{"grain", "timezone", "week_start"}, fact.Name)
	})
	change.Changes = p.compareFiles(recut)
	if before, after := p.before.source, p.after.source; p.bySource() != "" && before.text != after.text {
		change.Changes = append(change.Changes, Change{Form: Source, Why: p.bySource(), Diff: diffLines(before.text, after.text).unified(before.path, after.path)})
	}
	return change
}

// compareFiles shows each edit once. That of a SELECT stands again in the statements around it.
func (p pair) compareFiles(recut bool) (changes []Change) {
	type shownEdit struct {
		editedFile
		change int
	}
	selects := map[string]shownEdit{}
	for _, form := range []Form{Select, Statements, FirstRun, Test} {
		files := p.match(form, recut)
		var edited []editedFile
		for _, both := range files {
			if both[0].text == both[1].text {
				continue
			}
			file := editedFile{key: cmp.Or(both[1].key, both[0].key, p.after.firstPartition()), sides: both}
			shown, selectEdited := selects[file.key]
			repeats := selectEdited && form != Test && file.differsOnlyIn(shown.sides)
			if !repeats {
				file.script = diffLines(both[0].text, both[1].text)
				file.lines, file.window = file.script.changed(), p.after.windows[file.key]
				repeats = selectEdited && form == FirstRun && file.lines == shown.lines
			}
			if !repeats {
				edited = append(edited, file)
			} else if also := &changes[shown.change].AlsoIn; !slices.Contains(*also, form) {
				*also = append(*also, form)
			}
		}
		groups := slices.Collect(slices.Chunk(edited, 1))
		if form == Select || form == Statements {
			groups = groupAlike(edited)
		}
		for _, group := range groups {
			first := group[0]
			shown := Change{Form: form, Diff: first.script.unified(first.sides[0].path, first.sides[1].path)}
			for _, file := range group {
				if form == Select {
					selects[file.key] = shownEdit{file, len(changes)}
				}
				if form == Test {
					shown.Test = file.key
				} else if form != FirstRun {
					shown.Partitions, shown.Tried = append(shown.Partitions, file.key), len(files)
				}
			}
			shown.spans = p.after.spell(shown.Partitions)
			changes = append(changes, shown)
		}
	}
	return changes
}

func (p pair) bySource() string {
	if p.before.source.path == "" { // a snapshot keeps a source only where it must
		return p.after.bySource
	}
	return cmp.Or(p.after.bySource, p.before.bySource)
}

func (p pair) added() ModelChange {
	change := ModelChange{Name: p.after.name, UniqueID: p.id, Status: Added, Facts: compareFacts(nil, p.after.facts)}
	shown, why := p.after.source, p.after.bySource
	if p.after.firstPartition() != "" {
		shown, why = p.after.files[0], ""
	}
	change.Changes = []Change{{Form: shown.form, Why: why, Diff: diffLines("", shown.text).unified("", shown.path)}}
	return change
}

func (m *model) firstPartition() string {
	if len(m.files) == 0 || m.files[0].form != Select {
		return ""
	}
	return m.files[0].key
}

func compareFacts(before, after map[string]string) (changes []FactChange) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			changes = append(changes, FactChange{name, before[name], after[name]})
		}
	}
	return changes
}

// match pairs the files of a form. Where the partitions were cut anew, only the first of each side are a pair.
func (p pair) match(form Form, recut bool) (pairs [][2]file) {
	at := map[string]int{}
	for n, m := range []*model{p.after, p.before} {
		for _, f := range m.files {
			if f.form != form {
				continue
			}
			key := f.key
			if recut && form != Test {
				key = ""
			}
			i, seen := at[key]
			if !seen {
				i, at[key], pairs = len(pairs), len(pairs), append(pairs, [2]file{})
			}
			if pairs[i][1-n].path == "" {
				pairs[i][1-n] = f
			}
		}
	}
	// SQL that only one side can make is no change of the SQL: the source tells what changed.
	return slices.DeleteFunc(pairs, func(both [2]file) bool {
		onlyWitness := form == Select && p.before.source.path == ""
		return form != Test && (both[0].path == "" || both[1].path == "") && p.bySource() != "" && !onlyWitness
	})
}

// spell lists partitions, and gives three or more neighbours as FIRST to LAST.
func (m *model) spell(names []string) string {
	const listed = 5
	var spans []string
	for from := 0; from < len(names); {
		to := from + 1
		for to < len(names) && m.windows[names[to-1]].End.Equal(m.windows[names[to]].Start) {
			to++
		}
		if to-from < 3 {
			spans, from = append(spans, names[from]), from+1
		} else {
			spans, from = append(spans, names[from]+" to "+names[to-1]), to
		}
	}
	if len(spans) > listed {
		spans = append(spans[:listed-1], "...", spans[len(spans)-1])
	}
	return strings.Join(spans, ", ")
}

// patchOf returns the diff of two sets of files, by path.
func patchOf(before, after map[string]string) string {
	var text strings.Builder
	for _, changed := range compareFacts(before, after) {
		paths := [2]string{}
		for i, files := range []map[string]string{before, after} {
			if _, exists := files[changed.Name]; exists {
				paths[i] = changed.Name
			}
		}
		text.WriteString(diffLines(changed.Before, changed.After).unified(paths[0], paths[1]))
	}
	return text.String()
}
