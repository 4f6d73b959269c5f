package sqldiff

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// otherKeys are the configs that have no say in a table's rows, or that another fact or the statements show.
var otherKeys = strings.Fields(`enabled tags meta group access docs persist_docs grants packages freshness static_analysis
	pre-hook post-hook contract batch_size begin lookback incremental_strategy`)

// usualValues are dbt's defaults, which some of its versions write and others leave out.
var usualValues = map[string]string{"on_schema_change": "ignore", "on_configuration_change": "apply"}

// factsOf lists how a model is cut and written.
func (s *side) factsOf(m *project.Model) map[string]string {
	facts := map[string]string{"kind": m.Kind()}
	set := func(name, value string) {
		if value != "" && value != usualValues[name] {
			facts[name] = value
		}
	}
	config, _ := m.Config.Value().(map[string]any)
	for key, value := range config {
		if !slices.Contains(otherKeys, key) {
			set(key, spellValue(value))
		}
	}
	if m.Materialized == "incremental" {
		set("strategy", s.Warehouse.Strategy(config))
	}
	if m.Config.Get("contract.enforced").Bool() {
		set("contract", "enforced")
	}
	// Under this target the names may be as they were, and under another not.
	if naming := s.Reaches.OfName(m.Node); s.hiddenBranch(naming, macroSources(naming)) != "" {
		sum := sha256.Sum256([]byte(tidy(macroSources(naming))))
		set("naming macros", fmt.Sprintf("sha256 %x", sum[:4]))
	}
	p := m.Partitioned
	if p.Err != nil {
		return facts
	}
	set("grain", string(p.Grain))
	set("column", p.Column)
	set("lookback", fmt.Sprint(p.Lookback))
	if p.Zone != nil {
		set("timezone", p.Zone.String())
	}
	if p.Grain == partition.Week {
		set("week_start", strings.ToLower(p.WeekStart.String()))
	}
	if !p.Begin.IsZero() {
		set("begin", p.Begin.Format(time.DateTime))
	}
	for _, binding := range p.Vars {
		set("var "+binding.Name, binding.Format.String())
	}
	for _, binding := range p.Env {
		set("env "+binding.Name, binding.Format.String())
	}
	for parent, margin := range p.Reads {
		set("reads "+parent.Label, spellValue(margin))
	}
	if p.Writes != nil {
		set("writes", spellValue(p.Writes))
	}
	return facts
}

// spellValue gives a config on one line, and "" for an empty one.
func spellValue(value any) string {
	if text, ok := value.(string); ok && !strings.ContainsAny(text, "\r\n") {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	if spelled := strings.TrimSpace(text.String()); !slices.Contains([]string{"null", "{}", "[]"}, spelled) {
		return spelled
	}
	return ""
}

var (
	jinjaTag      = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	targetSetting = regexp.MustCompile(`\btarget\s*(?:\.|\[\s*['"])\s*(\w+)`)
)

// hiddenBranch says why some Jinja may give other SQL for someone else, or returns "".
func (s *side) hiddenBranch(reach *manifest.Reach, source string) string {
	if i := slices.IndexFunc(reach.Envs, func(name string) bool { return !s.Rewriter.IsPartitionVar(name) }); i >= 0 {
		return "it reads the environment variable " + reach.Envs[i]
	}
	if strings.Count(source, "target") == strings.Count(source, "target_")+strings.Count(source, "target.type") {
		return ""
	}
	for _, tag := range jinjaTag.FindAllString(source, -1) {
		for _, match := range targetSetting.FindAllStringSubmatch(tag, -1) {
			// Printing the schema is no branch, and the SQL shows it.
			if printed := strings.Trim(tag, "{}- \t") == match[0] && match[1] != "name"; match[1] != "type" && !printed {
				return "it reads target." + match[1]
			}
		}
	}
	return ""
}

func section(title, text string) string {
	return "==> " + title + " <==\n" + strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) + "\n\n"
}

// macroSources leaves out dbt's own macros, which differ between two people's versions of dbt.
func macroSources(reach *manifest.Reach) string {
	var sections []string
	for _, macro := range reach.Macros {
		if !macro.BuiltIn {
			sections = append(sections, section(macro.ID, macro.Source))
		}
	}
	slices.Sort(sections)
	return strings.Join(sections, "")
}

// sourceOf returns all that goes into a model's SQL, unevaluated.
func (s *side) sourceOf(m *project.Model) string {
	var text strings.Builder
	var inputs []string
	seen := map[*manifest.Node]bool{}
	var add func(node *manifest.Node)
	add = func(node *manifest.Node) {
		code, ok := node.RawCode()
		if !ok {
			code = "checksum " + node.Checksum
		}
		text.WriteString(section(node.ID, code))
		for _, parent := range node.Parents {
			if seen[parent] || parent.IsFunction() {
				continue
			}
			seen[parent] = true
			input := parent.Label + ": " + s.Rewriter.Engine.Ref(parent, nil).Render()
			if m.Partitioned.Microbatch && parent.EventTime() != "" {
				input += ", event_time " + parent.EventTime()
			}
			inputs = append(inputs, input)
			if parent.IsEphemeral() {
				add(parent)
			}
		}
	}
	add(m.Node)
	text.WriteString(macroSources(m.Partitioned.Reach))
	for _, key := range dbtcontext.HookKeys {
		for _, hook := range m.Hooks(key) {
			text.WriteString(section(key, hook.SQL))
		}
	}
	if m.Config.Get("contract.enforced").Bool() {
		contract := []string{pick(m.JSON, "constraints")}
		for column := range m.Field("columns").Values() {
			contract = append(contract, pick(column, "name", "data_type", "constraints"))
		}
		text.WriteString(section("contract", strings.Join(contract, "\n")))
	}
	slices.Sort(inputs)
	return text.String() + section("inputs", strings.Join(slices.Concat(inputs, s.varValues(m.Node, m.Partitioned.Reach)), "\n"))
}

// testSource stands in for the SQL of a test that only dbt can compile.
func (s *side) testSource(test *manifest.Node) string {
	code, _ := test.RawCode()
	reach := s.Reaches.Of(test)
	inputs := []string{pick(test.Field("test_metadata"), "kwargs"), pick(test.Config, "limit", "fail_calc", "warn_if", "error_if", "store_failures", "sql_header")}
	if where := test.Config.Get("where").Str; where != "" {
		// It may hold the partition that dbt happened to parse with.
		if _, source := s.places.TestWhere(test); s.Rewriter.NamesPartitionVar(source) {
			where, code = withoutTimes(where), withoutTimes(code)
		}
		inputs = append(inputs, "where "+where)
	}
	return section(test.Name, code) + macroSources(reach) + section("inputs", strings.Join(append(inputs, s.varValues(test, reach)...), "\n"))
}

func pick(object gjson.Result, keys ...string) string {
	picked := map[string]any{}
	for _, key := range keys {
		if value := object.Get(key).Value(); spellValue(value) != "" {
			picked[key] = value
		}
	}
	return spellValue(picked)
}

// varValues lists the vars that the project's files set for a node.
func (s *side) varValues(node *manifest.Node, reach *manifest.Reach) (lines []string) {
	for _, name := range reach.Vars {
		if value, _ := s.Vars.Lookup(node.Package, name); value != nil && !s.Rewriter.IsPartitionVar(name) {
			text, _ := jinja.ToStr(value)
			lines = append(lines, "var "+name+": "+text)
		}
	}
	return lines
}
