package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// rewriteBaseline holds what the rewritten route needs: dbt's SQL, and a twin of
// it that we evaluated with made-up columns. An edit is made to dbt's SQL only
// if the same edit turns the twin into the twin of the partition.
type rewriteBaseline struct {
	compiled, twin string
	tables         *madeUpTables
	asked          []string // the relations that the twin asked about
	recorded       *dbtcontext.Inputs
	// Where each filtered parent's name stands, in compiled and in twin.
	inCompiled, inTwin []mention
}

type mention struct {
	parent   *manifest.Node
	from, to int
}

// madeUpTables says that every relation exists and has the same columns, but for one that is missing.
type madeUpTables struct {
	table   warehouse.Table
	missing string
	asked   func(name string)
}

func (t *madeUpTables) Table(relation *dbtcontext.Relation) (*warehouse.Table, bool) {
	name := strings.Join(relation.Path[:], ".")
	if t.asked != nil {
		t.asked(name)
	}
	if name == t.missing {
		return nil, true
	}
	return &t.table, true
}

// noting returns a copy that lists the relations that it is asked about.
func (t madeUpTables) noting(names *[]string) *madeUpTables {
	t.asked = func(name string) { *names = append(*names, name) }
	return &t
}

func (m *Model) makeBaseline() (*rewriteBaseline, error) {
	r := m.rewriter
	compiled, ok := m.CompiledCode()
	switch {
	case m.Reach.Unfiltered || m.Reach.Incremental || m.Reach.Batch:
		return nil, errors.New("it uses .render(), is_incremental() or model.batch, so its compiled SQL cannot be rewritten; `dbt docs generate` would supply the answers")
	case !ok:
		return nil, errors.New("the manifest has no compiled SQL for it; `dbt compile` or `dbt docs generate` would let dbtpart make its SQL")
	case r.Project.Invocation != nil && r.Project.Invocation.AltersRefs:
		return nil, errors.New("dbt compiled it with --defer, --empty or --sample")
	case len(m.Reach.Envs) > 0:
		return nil, fmt.Errorf("it reads the environment variable %s, whose value dbt did not record", m.Reach.Envs[0])
	case len(m.Reach.Vars) > 0 && !r.knowsRecordedVars():
		return nil, fmt.Errorf("it reads the var %s, and no run_results.json records dbt's --vars", m.Reach.Vars[0])
	}
	tokens, err := r.Dialect.Lex(compiled)
	if err != nil {
		return nil, fmt.Errorf("its compiled SQL cannot be read: %w", err)
	}
	baseline := &rewriteBaseline{compiled: compiled, tables: m.makeUpTables(tokens), recorded: r.recordedInputs()}
	if baseline.twin, err = m.evaluateTwin(baseline.recorded, baseline.tables.noting(&baseline.asked)); err != nil {
		return nil, err
	}
	for _, name := range baseline.asked {
		// A source that was missing is missing still; a model may have been built since.
		isSource := slices.ContainsFunc(m.Parents, func(parent *manifest.Node) bool {
			return parent.Kind == "source" && name == strings.Join(r.Engine.Relation(parent).Path[:], ".")
		})
		if !isSource && m.compiledWithout(name, baseline) {
			return nil, fmt.Errorf("%s did not exist when dbt compiled it; build that, then run `dbt compile`", strings.Trim(name, "."))
		}
	}
	if baseline.inCompiled, err = m.mentions(compiled); err != nil {
		return nil, err
	}
	baseline.inTwin, err = m.mentions(baseline.twin)
	if err == nil && !slices.EqualFunc(baseline.inCompiled, baseline.inTwin, func(a, b mention) bool { return a.parent == b.parent }) {
		err = errors.New("how often it names a filtered table depends on the answers")
	}
	return baseline, err
}

// makeUpTables takes every name in dbt's SQL as a column, so that a branch on a column's name is tried.
func (m *Model) makeUpTables(tokens []sqltext.Token) *madeUpTables {
	tables, seen := &madeUpTables{}, map[string]bool{}
	for _, token := range tokens {
		name := strings.Trim(token.Text, "\"`")
		if (token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName) && !seen[name] {
			seen[name] = true
			tables.table.Columns = append(tables.table.Columns, warehouse.Column{Name: name, Type: "text"})
		}
	}
	return tables
}

func (m *Model) evaluateTwin(in *dbtcontext.Inputs, tables *madeUpTables) (string, error) {
	twin := *in
	twin.Tables = tables
	var trace dbtcontext.Trace
	sql, err := m.rewriter.Engine.Select(m.Node, &twin, &trace)
	switch {
	case err != nil:
		return "", errors.New(m.rewriter.explain(m.Node, err))
	case trace.OwnTable:
		return "", errors.New("it asks about its own table, which changes from run to run")
	case trace.Clock:
		return "", errors.New("it reads the clock")
	case len(trace.Assumed) > 0 && trace.Tables && m.rewriter.ReadsPartition(m.Reach):
		return "", errors.New(trace.Assumed[0])
	}
	return sql, nil
}

// compiledWithout looks for signs that a relation was missing when dbt compiled:
// its SQL is what we get then, or has a line that we get only then.
func (m *Model) compiledWithout(relation string, baseline *rewriteBaseline) bool {
	tables := *baseline.tables
	tables.missing = relation
	without, err := m.evaluateTwin(baseline.recorded, &tables)
	if err != nil || without == baseline.twin {
		return false
	}
	if without == baseline.compiled {
		return true
	}
	lines := func(sql string) map[string]bool {
		set := map[string]bool{}
		for line := range strings.Lines(sql) {
			set[strings.TrimSpace(line)] = true
		}
		return set
	}
	with, compiled := lines(baseline.twin), lines(baseline.compiled)
	for line := range lines(without) {
		if !with[line] && compiled[line] {
			return true
		}
	}
	return false
}

// mentions finds where sql names a parent that a batch filters.
func (m *Model) mentions(sql string) ([]mention, error) {
	if !m.Microbatch {
		return nil, nil
	}
	tokens, err := m.rewriter.Dialect.Lex(sql)
	if err != nil {
		return nil, err
	}
	var found []mention
	for _, parent := range m.Parents {
		if parent.EventTime() == "" {
			continue
		}
		name := m.rewriter.Engine.Ref(parent, nil).Render()
		for i, token := range tokens {
			end := token.Offset + len(name)
			switch {
			case token.Kind == sqltext.Comment || token.Kind == sqltext.String:
				if strings.Contains(token.Text, name) {
					return nil, fmt.Errorf("the name of %s also stands in a comment or a string", parent.Label)
				}
			case !strings.HasPrefix(sql[token.Offset:], name), i > 0 && tokens[i-1].Text == ".":
			case parent.IsEphemeral() && strings.HasPrefix(sql[end:], " as (\n"): // its definition
			case end == len(sql) || slices.ContainsFunc(tokens[i:], func(next sqltext.Token) bool { return next.Offset == end }):
				found = append(found, mention{parent, token.Offset, end})
			}
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return cmp.Compare(a.from, b.from) })
	for i := 1; i < len(found); i++ {
		if found[i].from < found[i-1].to {
			return nil, fmt.Errorf("%s and %s are the same table", found[i-1].parent.Label, found[i].parent.Label)
		}
	}
	return found, nil
}

// rewritten edits dbt's compiled SQL into that of the partition that in describes.
func (m *Model) rewritten(in *dbtcontext.Inputs) (string, error) {
	baseline, err := m.baseline()
	if err != nil {
		return "", err
	}
	var asked []string
	wanted, err := m.evaluateTwin(in, baseline.tables.noting(&asked))
	if err != nil {
		return "", err
	}
	if !slices.Equal(asked, baseline.asked) {
		return "", errors.New("which relations it asks about depends on the partition")
	}
	values, err := m.changedVars(baseline, in)
	if err != nil {
		return "", err
	}
	if m.edit(baseline.twin, baseline.inTwin, values, in.Batch) != wanted {
		return "", errors.New("the partition changes more of its SQL than the upstream filters and the var's own text")
	}
	return m.edit(baseline.compiled, baseline.inCompiled, values, in.Batch), nil
}

// changedVars returns a replacer of the vars' recorded text by the partition's.
func (m *Model) changedVars(baseline *rewriteBaseline, in *dbtcontext.Inputs) (*strings.Replacer, error) {
	var pairs []string
	for _, name := range m.Reach.Vars {
		fromProject, _ := m.rewriter.Project.Vars.Lookup(m.Package, name)
		before, _ := jinja.ToStr(cmp.Or(baseline.recorded.Var(name), fromProject, jinja.None))
		after, _ := jinja.ToStr(cmp.Or(in.Var(name), fromProject, jinja.None))
		if before == after {
			continue
		}
		if before == "" || strings.Count(baseline.compiled, before) != strings.Count(baseline.twin, before) {
			return nil, fmt.Errorf("how often the var %s stands in its SQL depends on the answers", name)
		}
		pairs = append(pairs, before, after)
	}
	return strings.NewReplacer(pairs...), nil
}

func (m *Model) edit(sql string, mentions []mention, values *strings.Replacer, batch *dbtcontext.Batch) string {
	var edited strings.Builder
	at := 0
	for _, mention := range mentions {
		filtered, _ := m.rewriter.Engine.Ref(mention.parent, batch).Str()
		edited.WriteString(values.Replace(sql[at:mention.from]))
		edited.WriteString(filtered)
		at = mention.to
	}
	edited.WriteString(values.Replace(sql[at:]))
	return edited.String()
}
