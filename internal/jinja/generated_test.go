package jinja

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	record    = flag.Bool("record", false, "record the expectations in testdata anew, with the python3 on PATH")
	liveCount = flag.Int("examples", 400, "how many templates of each kind to compare with the live Jinja2")
	liveSeed  = flag.Uint64("seed", 2, "the seed of those templates")
)

// maxUnsupportedShare bounds how often a generated template may be refused.
// The grammar seeks out the corners, so real templates fare far better.
const maxUnsupportedShare = 0.06

var textRules = []string{"expression", "expression", "program", "lexical"}

type generator struct {
	random *rand.Rand
	rules  map[string][]string
}

var ruleReference = regexp.MustCompile(`\$[a-z]+`)

func newGenerator(t *testing.T, seed uint64) *generator {
	t.Helper()
	text, err := os.ReadFile("testdata/grammar.txt")
	if err != nil {
		t.Fatal(err)
	}
	g := &generator{rand.New(rand.NewPCG(seed, 0)), map[string][]string{}}
	var rule string
	for line := range strings.SplitSeq(string(text), "\n") {
		if choice, indented := strings.CutPrefix(line, "\t"); indented {
			g.rules[rule] = append(g.rules[rule], strings.NewReplacer("¶", "\n", "␍", "\r", "·", " ").Replace(choice))
		} else {
			rule = line
		}
	}
	g.rules["empty"] = []string{""}
	return g
}

func (g *generator) expand(rule string, depth int) string {
	if slices.Contains([]string{"int", "float", "str", "list", "dict", "iterable"}, rule) && g.random.IntN(25) == 0 {
		rule = "any"
	}
	choices := g.rules[rule]
	choice := choices[g.random.IntN(len(choices))]
	// The deeper it is, the harder it looks for a choice that ends soon.
	for range depth * depth / 3 {
		if other := choices[g.random.IntN(len(choices))]; g.branches(other) < g.branches(choice) {
			choice = other
		}
	}
	return ruleReference.ReplaceAllStringFunc(choice, func(reference string) string {
		if choice == reference && depth < 4 {
			return g.expand(reference[1:], depth)
		}
		return g.expand(reference[1:], depth+1)
	})
}

// branches counts the references that can grow without end.
func (*generator) branches(choice string) (n int) {
	for _, rule := range []string{"$any", "$int", "$float", "$number", "$str", "$list", "$dict", "$bool", "$iterable", "$formatted", "block", "$piece", "$literal"} {
		n += strings.Count(choice, rule)
	}
	return n
}

func (g *generator) examples(count int, rules ...string) (examples []example) {
	for _, rule := range rules {
		for range count {
			e := example{Template: g.expand(rule, 0), Native: rule == "native"}
			// What exceeds a limit here could exhaust Python.
			if _, err := e.run(); kindOf(err) != KindLimit {
				examples = append(examples, e)
			}
		}
	}
	return examples
}

// askJinja2 returns the examples as JSON, with Jinja2's results.
func askJinja2(t *testing.T, module string, examples []example) []byte {
	t.Helper()
	if err := exec.Command("python3", "-c", "import "+module).Run(); err != nil {
		t.Skipf("needs a python3 with %s on PATH: %v", module, err)
	}
	request, err := json.Marshal(map[string]any{"globals": exampleGlobals, "examples": examples})
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), "python3", "testdata/oracle.py")
	python.Stdin, python.Stderr = bytes.NewReader(request), os.Stderr
	answer, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

// compare demands Jinja2's text, or a failure where it fails, or rarely a refusal.
func compare(t *testing.T, examples []example) {
	t.Helper()
	var equal, failed, unsupported int
	for _, e := range examples {
		switch got, err := e.run(); {
		case err == nil && e.Error == "" && got == e.Expected:
			equal++
		case err != nil && e.Error != "":
			failed++
		case kindOf(err) == KindUnsupported:
			unsupported++
		default:
			t.Errorf("%s\n got %q, error %v\nwant %q, error %s", e.Template, got, err, e.Expected, e.Error)
		}
	}
	t.Logf("of %d: %d equal, %d fail in both, %d unsupported", len(examples), equal, failed, unsupported)
	if float64(unsupported) > maxUnsupportedShare*float64(len(examples)) || equal < len(examples)/2 {
		t.Error("too few templates give a value")
	}
}

func compareLive(t *testing.T, module string, rules ...string) {
	t.Helper()
	var examples []example
	if err := json.Unmarshal(askJinja2(t, module, newGenerator(t, *liveSeed).examples(*liveCount, rules...)), &examples); err != nil {
		t.Fatal(err)
	}
	compare(t, examples)
}

func TestLiveJinja2(t *testing.T) { compareLive(t, "jinja2", textRules...) }

func TestLiveNative(t *testing.T) { compareLive(t, "dbt_common", "native") }

func recordExamples(t *testing.T, path string, examples []example) {
	t.Helper()
	if err := os.WriteFile(path, askJinja2(t, "dbt_common", examples), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestRecordedSample(t *testing.T) {
	const path = "testdata/generated.json"
	if *record {
		recordExamples(t, path, newGenerator(t, 1).examples(300, append(textRules, "native")...))
	}
	compare(t, readExamples(t, path))
}
