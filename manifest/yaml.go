package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/jinja/pymodules"
	"github.com/dbtpart/dbtpart/internal/partition"
)

const (
	maxYAMLValues    = 2_000_000 // stops aliases that expand without bound
	maxYAMLDepth     = 200
	maxSettingsSize  = 4 << 20  // of dbt_project.yml, profiles.yml and vars.yml
	maxYAMLDigits    = 4300     // Python's own limit; more take quadratic time
	maxYAMLRereading = 16 << 20 // bytes; each mended place costs another parse
)

// ParseYAML returns the Python values that dbt gets from a YAML text. dbt's
// PyYAML follows YAML 1.1, where `yes` is true and `010` is 8.
func ParseYAML(text []byte) (jinja.Value, error) {
	document, err := yamlDocument(text)
	if err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return jinja.None, nil
	}
	budget := maxYAMLValues
	return yamlValue(document.Content[0], 0, &budget)
}

// yamlDocument parses a text, mending one at a time the places where the library is stricter than PyYAML.
func yamlDocument(text []byte) (*yaml.Node, error) {
	for budget := maxYAMLRereading; ; budget -= len(text) {
		var document yaml.Node
		err := yaml.Unmarshal(text, &document)
		problem, ok := errors.AsType[*yaml.LoadError](err)
		if !ok || budget < 0 {
			return &document, err
		}
		text = mendYAML(text, problem)
		if text == nil {
			return nil, err
		}
	}
}

var loneDash = regexp.MustCompile(`^-[,\]}]`)

// mendYAML respells a comment with no space before it, or the dash of [+, -], and keeps the lines. Otherwise it returns nil.
func mendYAML(text []byte, problem *yaml.LoadError) []byte {
	rest := bytes.TrimPrefix(text, []byte("\ufeff"))
	for range problem.Mark.Index {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	before := text[:len(text)-len(rest)]
	switch {
	case strings.Contains(problem.Message, "comment without preceding whitespace") && bytes.HasPrefix(rest, []byte("#")):
		return slices.Concat(before, []byte(" "), rest)
	case strings.Contains(problem.Message, "cannot start any token") && loneDash.Match(rest):
		return slices.Concat(before, []byte("'-'"), rest[1:])
	}
	return nil
}

func readYAML(path string) (*jinja.Dict, error) {
	text, err := readAtMost(path, maxSettingsSize)
	if err != nil {
		return nil, err
	}
	value, err := ParseYAML(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dict, ok := value.(*jinja.Dict)
	if !ok && value != jinja.None {
		return nil, fmt.Errorf("%s: the top level must be keys and values", path)
	}
	return orEmpty(dict), nil
}

func yamlValue(node *yaml.Node, depth int, budget *int) (jinja.Value, error) {
	*budget--
	if *budget < 0 || depth > maxYAMLDepth {
		return nil, errors.New("its aliases or nesting go on too long (the limits are 2,000,000 values and 200 levels)")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return yamlValue(node.Alias, depth+1, budget)
	case yaml.ScalarNode:
		// An alias repeats the work of reading a long value.
		*budget -= len(node.Value) / 64
		if node.Style&^yaml.TaggedStyle == 0 && len(node.Value) > maxYAMLDigits && yamlInteger.MatchString(node.Value) {
			return nil, fmt.Errorf("line %d: a number has more than %d digits; put quotes around it", node.Line, maxYAMLDigits)
		}
		if node.Style == 0 {
			return yamlScalar(node.Value), nil
		}
		if node.Style&yaml.TaggedStyle == 0 || node.Tag == "!!str" {
			return jinja.Str(node.Value), nil
		}
		return taggedScalar(node)
	}
	items := make([]jinja.Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = yamlValue(child, depth+1, budget); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return jinja.NewList(items...), nil
	}
	dict := jinja.NewDict()
	for i := 0; i < len(items); i += 2 {
		if node.Content[i].Tag != "!!merge" {
			continue
		}
		merged := listOf(items[i+1])
		for n := range merged {
			from, _ := merged[len(merged)-1-n].(*jinja.Dict)
			update(dict, from)
		}
	}
	for i := 0; i < len(items); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			continue
		}
		if err := dict.Set(items[i], items[i+1]); err != nil {
			return nil, fmt.Errorf("line %d: a value that starts with {{ needs quotes around it", node.Line)
		}
	}
	return dict, nil
}

// taggedScalar reads a value such as !!float 1, where the tag only confirms or widens what the text would be.
func taggedScalar(node *yaml.Node) (jinja.Value, error) {
	value := yamlScalar(node.Value)
	if n, ok := value.(jinja.Int); ok && node.Tag == "!!float" && strconv.Itoa(int(n)) == node.Value {
		return jinja.Float(n), nil
	}
	tags := map[string]string{"int": "!!int", "float": "!!float", "bool": "!!bool", "NoneType": "!!null"}
	if tags[value.Type()] != node.Tag && (node.Tag != "!!timestamp" || !isDate(value)) {
		return nil, fmt.Errorf("line %d: dbtpart does not read %s %s; write the value without its tag", node.Line, node.Tag, node.Value)
	}
	return value, nil
}

func isDate(value jinja.Value) bool { return value != nil && strings.Contains(value.Type(), "date") }

var (
	yamlInteger = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][\d_]*|0x[\da-fA-F_]+)$`)
	yamlFloat   = regexp.MustCompile(`^([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?$`)
	yamlBeyond  = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	yamlBase60  = regexp.MustCompile(`^[-+]?([1-9][\d_]*(:[0-5]?\d)+|\d[\d_]*(:[0-5]?\d)+\.[\d_]*)$`)
	yamlTime    = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?)(?:[Tt]|[ \t]+)(\d\d?:\d\d:\d\d)(?:\.(\d{0,6})\d*)?(?:[ \t]*(?:(Z)|([-+])(\d\d?)(:\d\d)?))?$`)
)

func yamlScalar(text string) jinja.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return jinja.None
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return jinja.Bool(true)
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return jinja.Bool(false)
	}
	if !strings.ContainsAny(text[:1], "0123456789+-.") {
		return jinja.Str(text)
	}
	digits := strings.ReplaceAll(text, "_", "")
	if yamlInteger.MatchString(text) {
		if n, ok := new(big.Int).SetString(digits, 0); ok {
			return jinja.NewInt(n)
		}
	}
	if yamlFloat.MatchString(text) {
		f, _ := strconv.ParseFloat(digits, 64) // out of range is infinite, as in Python
		return jinja.Float(f)
	}
	if yamlBeyond.MatchString(text) {
		f, _ := strconv.ParseFloat(strings.Replace(text, ".", "", 1), 64)
		return jinja.Float(f)
	}
	if yamlBase60.MatchString(text) {
		return sexagesimal(digits)
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return pymodules.Date(day)
	}
	if parts := yamlTime.FindStringSubmatch(text); parts != nil {
		zone := parts[4]
		if parts[5] != "" {
			zone = fmt.Sprintf("%s%02s%s", parts[5], parts[6], parts[7])
		}
		if moment, err := partition.ParseMoment(parts[1] + "T" + parts[2] + "." + parts[3] + "0" + zone); err == nil && moment.Zoned {
			return awareDateTime(moment.Time)
		} else if err == nil {
			return pymodules.NaiveDateTime(moment.Time)
		}
	}
	return jinja.Str(text)
}

// sexagesimal reads 1:30 as 90.
func sexagesimal(text string) jinja.Value {
	total, base := 0.0, 1.0
	for _, part := range slices.Backward(strings.Split(strings.TrimLeft(text, "+-"), ":")) {
		n, _ := strconv.ParseFloat(part, 64)
		total, base = total+float64(n*base), base*60
	}
	if text[0] == '-' {
		total = -total
	}
	if strings.Contains(text, ".") {
		return jinja.Float(total)
	}
	return jinja.Int(total)
}

func awareDateTime(t time.Time) jinja.Value {
	value := pymodules.Modules()
	for _, name := range []string{"datetime", "datetime", "fromisoformat"} {
		value, _ = jinja.GetAttr(value, name)
	}
	iso := jinja.Str(t.Format("2006-01-02T15:04:05.000000-07:00"))
	if value, err := jinja.NewThread(nil).Call(value, jinja.Args{Positional: []jinja.Value{iso}}); err == nil {
		return value
	}
	return iso
}
