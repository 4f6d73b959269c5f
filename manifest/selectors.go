package manifest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Selectors is a parsed --select or --exclude: the union of its terms.
// It is nil for a flag that was not given, and empty for one that was blank.
type Selectors []term

// term is what stands between spaces: the intersection of its criteria.
type term struct {
	text     string
	criteria []criterion
}

// criterion is what stands between commas, such as 2+tag:hourly+.
type criterion struct {
	text          string
	method, value string // the method is "" where it was left out
	family        bool   // @: the descendants, and all that they read
	up, down      graphOperator
}

// graphOperator is a + as it was written, with any depth, or "".
type graphOperator string

// depth returns how many steps the operator goes; -1 is any number.
func (o graphOperator) depth() int {
	if depth, err := strconv.Atoi(strings.Trim(string(o), "+")); err == nil {
		return depth
	}
	return -1
}

// ParseSelectors reads the values of a flag. Any text parses; Select says what is wrong with it.
func ParseSelectors(values ...string) Selectors {
	if len(values) == 0 {
		return nil
	}
	selectors := Selectors{}
	for text := range strings.FieldsSeq(strings.Join(values, " ")) {
		parsed := term{text: text}
		for part := range strings.SplitSeq(text, ",") {
			parsed.criteria = append(parsed.criteria, parseCriterion(part))
		}
		selectors = append(selectors, parsed)
	}
	return selectors
}

var criterionSyntax = regexp.MustCompile(`(?s)^(@)?(\d*\+)?(?:([\w.]+):)?(.*?)(\+\d*)?$`)

func parseCriterion(text string) criterion {
	parts := criterionSyntax.FindStringSubmatch(text)
	return criterion{
		text: text, family: parts[1] != "", up: graphOperator(parts[2]), method: parts[3], value: parts[4], down: graphOperator(parts[5]),
	}
}

// TakingChildren returns the terms that start with @, or have a + after a name.
func (s Selectors) TakingChildren() Selectors {
	return s.filter(func(t term) bool {
		return t.criteria[0].family || slices.ContainsFunc(t.criteria, func(c criterion) bool { return c.down != "" })
	})
}

// TakingParents returns the terms that have an @ or a + before a name.
func (s Selectors) TakingParents() Selectors {
	return s.filter(func(t term) bool {
		return slices.ContainsFunc(t.criteria, func(c criterion) bool { return c.family || c.up != "" })
	})
}

func (s Selectors) filter(keep func(term) bool) (kept Selectors) {
	for _, t := range s {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

// Names returns the plain names that stand alone in a term, as opposed to tags, paths, globs and intersections.
func (s Selectors) Names() (names []string) {
	for _, t := range s {
		if len(t.criteria) == 1 && t.criteria[0].isPlainName() {
			names = append(names, t.criteria[0].value)
		}
	}
	return names
}

func (c criterion) isPlainName() bool {
	isOther := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '_' && r != '.' }
	return c.method == "" && (!c.family || c.up == "") && c.value != "" && !strings.ContainsFunc(c.value, isOther)
}
