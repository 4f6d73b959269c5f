package manifest_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

func load(t testing.TB, project string) *manifest.Manifest {
	t.Helper()
	m, err := manifest.Load(fixtures.Get(t, project).Recording("duckdb").Manifest(fixtures.Parsed), adapter.Spec)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func idsOf(selection manifest.Selection) (ids []string) {
	for node := range selection {
		if node.Kind != "test" {
			ids = append(ids, node.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

type recordedSelection struct {
	Project, Select, Exclude string
	IDs                      []string
}

func recordedSelections(t testing.TB) (all []recordedSelection) {
	for line := range strings.Lines(testproject.Read(t, "testdata", "selections.jsonl")) {
		all = append(all, recordedSelection{})
		if err := json.Unmarshal([]byte(line), &all[len(all)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestSelectionIsThatOfDbtLs(t *testing.T) {
	for _, want := range recordedSelections(t) {
		selection, err := load(t, want.Project).Select(manifest.ParseSelectors(want.Select), manifest.ParseSelectors(want.Exclude))
		if got := idsOf(selection); !slices.Equal(got, want.IDs) || (err != nil) != (len(selection) == 0) {
			t.Errorf("%s without %q: got %v (%v), want %v", want.Select, want.Exclude, got, err, want.IDs)
		}
	}
}

func TestGlobsAreThoseOfPython(t *testing.T) {
	project := open(t, testproject.Write(t, nil,
		testproject.Model("a", "select 1", `"tags": ["team/ads"]`), testproject.Model("b", "select 1", `"tags": ["{x}", "x"]`)))
	for selector, want := range map[string]string{"tag:team*": "model.p.a", "tag:*/ads": "model.p.a", "tag:{?}": "model.p.b", "tag:{team}*": ""} {
		if selection, _ := project.Select(manifest.ParseSelectors(selector), nil); strings.Join(idsOf(selection), " ") != want {
			t.Errorf("%s: got %v, want %q", selector, idsOf(selection), want)
		}
	}
}

func TestSelectorNamesOneModel(t *testing.T) {
	nested := testproject.Model("inner", "select 1").With("fqn", []string{"p", "orders", "inner"})
	spaced := testproject.Model("daily sales", "select 1").With("fqn", []string{"p", "my folder", "daily sales"})
	awkward := open(t, testproject.Write(t, nil, testproject.Model("orders", "select 1"), nested, spaced))
	for _, m := range []*manifest.Manifest{load(t, "context"), awkward.Manifest} {
		for _, node := range m.Nodes {
			if node.Kind != "model" {
				continue
			}
			if selection, err := m.Select(manifest.ParseSelectors(m.Selector(node)), nil); !slices.Equal(idsOf(selection), []string{node.ID}) {
				t.Errorf("%s selects %v (%v)", m.Selector(node), idsOf(selection), err)
			}
		}
	}
}

func FuzzSelect(f *testing.F) {
	for _, recorded := range recordedSelections(f) {
		f.Add(recorded.Select)
	}
	m := load(f, "ads")
	f.Fuzz(func(t *testing.T, selector string) {
		selection, err := m.Select(manifest.ParseSelectors(selector), nil)
		if err != nil {
			return
		}
		if rest, err := m.Select(manifest.ParseSelectors(selector), manifest.ParseSelectors(selector)); len(selection) == 0 || len(rest) > 0 || err != nil {
			t.Errorf("%q selects %d nodes, and %d without itself (%v)", selector, len(selection), len(rest), err)
		}
	})
}

func TestWhatSelectorsTellThePlan(t *testing.T) {
	for text, want := range map[string]string{
		"a":             "0 0 [a]",
		"a+2 +b.v2":     "1 1 [a b.v2]",
		"@日本":           "1 1 [日本]",
		"1+a,b+":        "1 1 []",
		"tag:a+ a* a/b": "1 0 []",
	} {
		s := manifest.ParseSelectors(text)
		if got := fmt.Sprint(len(s.TakingChildren()), len(s.TakingParents()), s.Names()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
