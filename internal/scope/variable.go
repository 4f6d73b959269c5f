package scope

import (
	"crypto/md5"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Variable is the environment variable from which the macro reads the scopes.
const Variable = "DBTPART_SCOPES"

// MacroName is the macro that applies a scope to a test's SQL.
const MacroName = "dbtpart_scoped"

// Hooks are the macros of dbt's that the macro file overrides. Either is enough: every release
// calls the first, and newer ones call the second before it, also where failures are stored.
var Hooks = []string{"get_test_sql", "get_limit_subquery_sql"}

//go:embed dbtpart.sql
var macroFile string

// MacroFile returns the file that lets dbt use the scopes, without the hooks that a project has taken.
func MacroFile(taken []string) string {
	blocks := strings.SplitAfter(strings.ReplaceAll(macroFile, "\r\n", "\n"), "\n\n")
	return strings.Join(slices.DeleteFunc(blocks, func(block string) bool {
		return slices.ContainsFunc(taken, func(hook string) bool { return strings.HasPrefix(block, "{% macro "+hook+"(") })
	}), "")
}

// Offer is a model's scope, for the macro to take or leave.
type Offer struct {
	ID, Target, Relation, Checksum string

	// Doubt says why the tests must be whole.
	Doubt string
	Stamp *Stamp
	Since time.Time
	// Bound, which may be nil, applies to Windows.
	Bound   *Bound
	Windows []partition.Window
	// Vars holds the values that dbt may be given for each var that the model reads, as from VarDigest.
	Vars map[string][]string

	// Without a stamp, the table cannot show what was run. `dbt build` must then name the
	// windows: by its range for a Microbatch, or else by vars that are NamedByVars.
	// `dbt test` takes them on trust Until a moment.
	Microbatch, NamedByVars bool
	Until                   time.Time

	Tests []OfferedTest
}

// OfferedTest is one of a model's tests, whole ones included.
type OfferedTest struct {
	Test
	Rule Rule
	// Choice is the scope key of its config's meta.dbtpart, as Python prints it.
	Choice string
}

// group is what the macro knows of some models. Most projects need few, which keeps the variable small.
type group struct {
	Models   string              `json:"models"`
	Doubt    string              `json:"doubt,omitempty"`
	Stamp    []string            `json:"stamp,omitempty"`
	Since    float64             `json:"since,omitempty"`
	Rounding int                 `json:"rounding"` // the seconds that a stamp may lose
	FromDbt  bool                `json:"from_dbt,omitempty"`
	Window   string              `json:"window"`
	Columns  map[string]string   `json:"columns"`
	Vars     map[string][]string `json:"vars"`
	Spans    [][2]string         `json:"spans,omitempty"`
	Named    bool                `json:"named,omitempty"`
	Until    int64               `json:"until"`
	Rules    []*groupRule        `json:"rules"`

	rules map[string]*groupRule // by a test's signature; nil for one that stays whole
}

type groupRule struct {
	Tests      string   `json:"tests"`
	Template   int      `json:"template"`
	Drop       []string `json:"drop,omitempty"`
	Everywhere bool     `json:"everywhere,omitempty"`
}

func digest(text string, length int) string { return fmt.Sprintf("%x", md5.Sum([]byte(text)))[:length] }

// VarDigest stands for a var's value, which may be long or private. A var that is not given has "".
func VarDigest(value string) string { return digest(value, 8) }

func compact(value any) string {
	text, _ := json.Marshal(value) // of strings, numbers and lists, which cannot fail
	return string(text)
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)

// signature is how the macro knows a test. It leaves out the table and a plain column, so that
// tests share it, and the select lists that --store-failures changes.
func (t OfferedTest) signature() (signature, column string) {
	if name := t.Arguments.Get("column_name").Str; identifier.MatchString(name) {
		column = name
	}
	words := strings.Fields(strings.ReplaceAll(t.Source+" "+t.Select, t.Relation, "@"))
	words = slices.DeleteFunc(words, func(word string) bool { return word == column || word == "*" || word == "1" })
	return digest(strings.Join(words, " ")+" "+t.Choice, 6), column
}

func (n Narrower) groupOf(offer Offer) *group {
	g := &group{Doubt: offer.Doubt, Columns: map[string]string{}, Vars: map[string][]string{}, rules: map[string]*groupRule{}}
	if offer.Doubt != "" {
		return g
	}
	maps.Copy(g.Vars, offer.Vars)
	if offer.Bound != nil {
		g.Window = n.Within(offer.Bound, offer.Windows)
		g.Columns[strings.ToLower(offer.Bound.Name)] = "date|time"
	}
	if stamp := offer.Stamp; stamp != nil {
		g.Stamp, g.Since, g.FromDbt = stamp.Condition[:], float64(offer.Since.UnixMilli())/1000, stamp.FromDbt
		if stamp.Seconds {
			g.Rounding = 1
		}
		// A precision that the model does not show would round rows out of the scope.
		types := `^(?!.*\([0-2]\)|timestamp_[mn]?s$).*time`
		if stamp.Seconds || strings.HasPrefix(stamp.Condition[0], "cast(") {
			types = "time|char|text|string"
		}
		g.Columns[strings.ToLower(stamp.Name)] = types
		return g
	}
	g.Named, g.Until = offer.NamedByVars, max(offer.Until.Unix(), 0)
	for _, span := range partition.Merge(offer.Windows, 0) {
		if offer.Microbatch {
			g.Spans = append(g.Spans, [2]string{span.Start.UTC().Format(time.DateTime), span.End.UTC().Format(time.DateTime)})
		}
	}
	return g
}

// Encode returns the variable's value, in at most limit bytes, and how many of
// the offers it holds. The tests of those that are left off the end stay whole.
func (n Narrower) Encode(offers []Offer, limit int) (string, int) {
	if value := n.encode(offers); len(value) <= limit {
		return value, len(offers)
	}
	fits, tooMany := 0, len(offers)
	for tooMany-fits > 1 {
		if middle := (fits + tooMany) / 2; len(n.encode(offers[:middle])) <= limit {
			fits = middle
		} else {
			tooMany = middle
		}
	}
	return n.encode(offers[:fits]), fits
}

func (n Narrower) encode(offers []Offer) string {
	groups, templates := []*group{}, []Template{}
	groupsByKey, templatesByText := map[string]*group{}, map[string]int{}
	for _, offer := range offers {
		g := n.groupOf(offer)
		if key := compact(g); groupsByKey[key] == nil {
			groupsByKey[key], groups = g, append(groups, g)
		} else {
			g = groupsByKey[key]
		}
		g.Models += " " + digest(offer.ID, 8) + digest(offer.Target+offer.Relation+offer.Checksum, 6)
		for _, test := range offer.Tests {
			signature, column := test.signature()
			var rule *groupRule
			if test.Rule.Kind != Whole {
				template := n.Template(test.Rule, g.Window != "", column)
				text := compact(template)
				if _, known := templatesByText[text]; !known {
					templatesByText[text], templates = len(templates), append(templates, template)
				}
				rule = &groupRule{Template: templatesByText[text], Drop: test.Rule.ClockConditions, Everywhere: test.Rule.Everywhere}
			}
			// Tests that the macro cannot tell apart, and that need different things, all stay whole.
			if other, seen := g.rules[signature]; seen && compact(other) != compact(rule) {
				rule = nil
			}
			g.rules[signature] = rule
		}
	}
	for _, g := range groups {
		g.gatherRules()
	}
	return inert(compact(map[string]any{"version": 1, "clock": n.types.EpochSeconds, "groups": groups, "templates": templates}))
}

func (g *group) gatherRules() {
	g.Rules = []*groupRule{}
	same := map[string]*groupRule{}
	for _, signature := range slices.Sorted(maps.Keys(g.rules)) {
		if rule := g.rules[signature]; rule != nil {
			key := compact(rule)
			if same[key] == nil {
				same[key], g.Rules = rule, append(g.Rules, rule)
			}
			same[key].Tests += " " + signature
		}
	}
}

// inert escapes, within the strings of JSON, all that a shell, a code page or a scheduler's templates could change.
func inert(value string) string {
	var out strings.Builder
	inString, escaped := false, false
	for _, c := range value {
		if inString && (c > '~' || strings.ContainsRune("!^%|$`{}#", c)) {
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		} else {
			out.WriteRune(c)
		}
		inString = inString != (c == '"' && !escaped)
		escaped = c == '\\' && !escaped
	}
	return out.String()
}
