package manifest

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// A guess is only ever shown to a person. Nothing is compiled from one.

// timeInput is a var or an environment variable that may name the partition.
type timeInput struct {
	name    string
	words   []string
	edge    string // "start", "end", or "" for a name with neither
	example string // a value of it, or ""
	given   bool   // the example is from a command line
	preset  bool   // the example is a constant of the project
	// inclusive counts the conditions that take its value in, less those that stop before it.
	inclusive int
	counted   []*Reach
	readers   Selection
}

var (
	wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
	edgeWords   = map[string]string{
		"start": "start", "begin": "start", "from": "start", "min": "start", "since": "start", "lower": "start", "first": "start",
		"after": "start", "low": "start", "lo": "start", "earliest": "start", "starting": "start", "oldest": "start",
		"before": "end", "high": "end", "hi": "end", "ending": "end", "thru": "end", "till": "end", "til": "end", "upto": "end", "finish": "end",
		"end": "end", "to": "end", "max": "end", "until": "end", "upper": "end", "last": "end", "stop": "end", "next": "end", "through": "end",
	}
	timeWords = strings.Fields("date datetime day ds dt hour month partition time timestamp ts week year ymd yyyymmdd interval window period")
	// placeholders are defaults that only let dbt parse.
	placeholders = strings.Fields("none null nil na n/a unset undefined unknown missing default dummy placeholder today yesterday now latest")
	// schedulerWords say how a run is called, where other words say what a constant is for.
	schedulerWords = strings.Fields(`airflow argo as at base batch business calc current dag dagster data dbt etl event exec execution
		filter incremental ingest ingestion job key load logical nodash of prefect process processing range ref reference report reporting
		run schedule scheduled snapshot str target utc var`)
)

func wordsOf(name string) (words []string) {
	for _, word := range wordPattern.FindAllString(name, -1) {
		word = strings.ToLower(word)
		if head, isJoined := strings.CutSuffix(word, "date"); isJoined && (edgeWords[head] != "" || slices.Contains(schedulerWords, head)) {
			words, word = append(words, head), "date"
		}
		words = append(words, word)
	}
	return words
}

func edgeOf(words []string) (edge string) {
	for _, word := range words {
		edge = cmp.Or(edge, edgeWords[word])
	}
	return edge
}

func (in *timeInput) has(words ...string) bool {
	return slices.ContainsFunc(in.words, func(word string) bool { return slices.Contains(words, word) })
}

// subject is the name without the word for its edge, and so the same for both ends of a range.
func (in *timeInput) subject() []string {
	return slices.DeleteFunc(slices.Clone(in.words), func(word string) bool { return edgeWords[word] != "" })
}

func (in *timeInput) isEndOf(start *timeInput) bool {
	return in.edge == "end" && start.edge == "start" && slices.Equal(in.subject(), start.subject())
}

func (in *timeInput) time() (time.Time, bool) {
	moment, err := partition.ParseMoment(in.example)
	return moment.Time, err == nil
}

// calendarField returns the directive of a name, such as run_hour, that holds one number of a date.
func (in *timeInput) calendarField(all []*timeInput) string {
	besides := func(words ...string) bool {
		return slices.ContainsFunc(all, func(other *timeInput) bool { return other != in && other.has(words...) })
	}
	switch {
	case len(in.example) > len("2022") || in.edge != "":
	case in.has("year") && !in.has("month"):
		return "%Y"
	case in.has("month") && besides("year"):
		return "%m"
	case in.has("day") && besides("year"):
		return "%d"
	case in.has("hour") && besides("date", "day", "ds", "dt"):
		return "%H"
	}
	return ""
}

// namesPartition tells an input that a scheduler sets from a constant such as the day on which a feed began.
func (in *timeInput) namesPartition(all []*timeInput) bool {
	_, isTime := in.time()
	generic := !slices.ContainsFunc(in.subject(), func(word string) bool {
		return !slices.Contains(timeWords, word) && !slices.Contains(schedulerWords, word)
	})
	paired := slices.ContainsFunc(all, func(other *timeInput) bool { return in.isEndOf(other) || other.isEndOf(in) })
	switch {
	case in.name == DefaultVar || (in.given && isTime && len(in.example) > len("2022")):
		return true
	// One end of a range of dates is a date, whatever its default.
	case in.example != "" && !isTime && in.calendarField(all) == "" && (!paired || !in.has("date", "datetime", "ds", "dt", "timestamp", "ts")):
		return false
	case !generic:
		return paired && !in.preset && in.has(timeWords...)
	case paired:
		return true
	}
	// A lone start_date that the project sets is where its data begins.
	return in.has(timeWords...) && (in.edge == "" || !in.preset)
}

// timeInputs returns the vars that seem to name the partition of some models or, failing those, the environment variables.
func (d *Detector) timeInputs(models []*Partitioned) (inputs []*timeInput, areEnv bool) {
	for _, areEnv = range []bool{false, true} {
		byName := map[string]*timeInput{}
		for _, model := range models {
			for _, reach := range d.project.Reaches.ThroughViews(model.Node, model.Reach) {
				names := reach.Vars
				if areEnv {
					names = reach.Envs
				}
				for _, name := range names {
					if byName[name] == nil {
						byName[name] = d.newTimeInput(model.Package, reach, name, areEnv)
					}
					byName[name].noteUse(model.Node, reach)
				}
			}
		}
		all := slices.SortedFunc(maps.Values(byName), func(a, b *timeInput) int {
			return cmp.Or(slices.Compare(a.subject(), b.subject()), cmp.Compare(b.edge, a.edge), cmp.Compare(a.name, b.name))
		})
		inputs = slices.DeleteFunc(slices.Clone(all), func(in *timeInput) bool {
			return !in.namesPartition(all) || strings.HasPrefix(in.name, SecretPrefix)
		})
		if len(inputs) > 0 {
			return inputs, areEnv
		}
	}
	return nil, false
}

func (in *timeInput) noteUse(model *Node, reach *Reach) {
	in.readers[model] = true
	if in.edge == "end" && !slices.Contains(in.counted, reach) {
		in.inclusive, in.counted = in.inclusive+inclusiveUses(reach, in.name), append(in.counted, reach)
	}
}

func (d *Detector) newTimeInput(home string, reach *Reach, name string, isEnv bool) *timeInput {
	in := &timeInput{name: name, words: wordsOf(name), readers: Selection{}}
	in.edge = edgeOf(in.words)
	var given, preset jinja.Value
	if !isEnv {
		given = at(d.project.CommandVars, name)
		preset, _ = d.project.Vars.Lookup(home, name)
		if rendered, err := d.project.Settings.renderer.render(preset, false); err == nil {
			preset = rendered
		}
	}
	for _, value := range []jinja.Value{given, preset, reach.defaults[name]} {
		if value != nil && value != jinja.None && in.example == "" && !HasJinja(text(value)) && !slices.Contains(placeholders, strings.ToLower(text(value))) {
			in.example, _ = jinja.ToStr(value)
			in.given, in.preset = value == given, value != given && in.example != ""
		}
	}
	return in
}

var comparison = regexp.MustCompile(`(?i)<=|>=|<|>|=|\bbetween\b|\bwhere\b|\bselect\b`)

// inclusiveUses counts the <= and BETWEEN that lead up to an input, less the <.
// It also looks for the input under the name of a variable or a macro that holds it.
func inclusiveUses(reach *Reach, name string) (count int) {
	call := `var\(\s*['"]` + regexp.QuoteMeta(name) + `['"]`
	reads, assigns := regexp.MustCompile(call), regexp.MustCompile(`set\s+(\w+)\s*=[^%]*`+call)
	spellings := []string{`\{\{[^}]*` + call}
	for _, source := range reach.sources {
		for _, match := range assigns.FindAllStringSubmatch(source, -1) {
			spellings = append(spellings, `\{\{-?\s*`+match[1]+`\b`)
		}
	}
	for _, macro := range reach.Macros {
		if reads.MatchString(macro.Source) {
			spellings = append(spellings, `\b`+regexp.QuoteMeta(macro.Name)+`\(`)
		}
	}
	mention := regexp.MustCompile(strings.Join(spellings, "|"))
	for _, source := range reach.sources {
		source = tagArguments.ReplaceAllString(source, "$1 ")
		for _, found := range mention.FindAllStringIndex(source, -1) {
			const longestCondition = 300
			if before := comparison.FindAllString(source[max(0, found[0]-longestCondition):found[0]], -1); before != nil {
				count += map[string]int{"<=": 1, "between": 1, "<": -1}[strings.ToLower(before[len(before)-1])]
			}
		}
	}
	return count
}

// tagArguments finds the = of a keyword argument, which compares nothing.
var tagArguments = regexp.MustCompile(`([(,]\s*\w+\s*)=`)

// guessGrain goes by the range that dbt was given, then by the names.
func guessGrain(inputs []*timeInput) partition.Grain {
	for _, end := range inputs {
		for _, grain := range []partition.Grain{partition.Day, partition.Hour, partition.Month} {
			if givenEdge(end, inputs, grain) != "" {
				return grain
			}
		}
	}
	for _, grain := range []partition.Grain{partition.Hour, partition.Day, partition.Week, partition.Month, partition.Year} {
		if slices.ContainsFunc(inputs, func(in *timeInput) bool {
			return in.has(string(grain)) || (grain == partition.Day && in.has("date", "ds", "dt"))
		}) {
			return grain
		}
	}
	return partition.Day
}

// givenEdge returns "end" or "last" if dbt was given one whole partition of the grain, with this as its end.
func givenEdge(end *timeInput, all []*timeInput, grain partition.Grain) string {
	i := slices.IndexFunc(all, end.isEndOf)
	if i < 0 || !end.given || !all[i].given {
		return ""
	}
	from, _ := all[i].time()
	window := partition.Calendar{Grain: grain}.At(from)
	for _, edge := range []string{"end", "last"} {
		if format, err := partition.ParseFormat(end.format(edge, grain), grain); err == nil && window.Start.Equal(from) && format.Spell(window) == end.example {
			return edge
		}
	}
	return ""
}

// format spells an edge as the input's example is spelled.
func (in *timeInput) format(edge string, grain partition.Grain) string {
	format, err := partition.InferFormat(in.example, grain)
	switch {
	case err == nil:
	case !errors.Is(err, partition.ErrNotATime):
		format = partition.GuessFormat(in.example, grain)
	case in.has("nodash", "ymd", "yyyymmdd"):
		format = partition.GuessFormat("20221216", grain)
	case in.has("time", "timestamp", "ts", "datetime"):
		format = partition.GuessFormat("2022-12-16 10:00:00", grain)
	default:
		format = partition.DefaultFormat(grain)
	}
	return strings.Replace(format.String(), "start", edge, 1)
}

func (in *timeInput) guessFormat(all []*timeInput, grain partition.Grain) string {
	if slices.ContainsFunc(all, func(other *timeInput) bool { return other.calendarField(all) == "%H" }) {
		grain = partition.Day // the hour has a var of its own
	}
	switch field := in.calendarField(all); {
	case field != "":
		return "{start:" + field + "}"
	case in.edge != "end":
		return in.format("start", grain)
	case givenEdge(in, all, grain) != "":
		return in.format(givenEdge(in, all, grain), grain)
	case in.inclusive > 0:
		return in.format("last", grain)
	}
	return in.format("end", grain)
}
