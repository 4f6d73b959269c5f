package manifest

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Snippets parses the Jinja that stands in a config, a hook or a var, once for each text.
// It is safe for concurrent use.
type Snippets struct {
	parsed sync.Map
	count  atomic.Int64
}

const maxCachedSnippets = 10_000

// Parse returns a text's template.
func (s *Snippets) Parse(source string) (*jinja.Template, error) {
	cached, ok := s.parsed.Load(source)
	if !ok {
		// Hooks that spell out their partition differ every time, and must not pile up.
		cached = &parsedTemplate{}
		if s.count.Add(1) <= maxCachedSnippets {
			cached, _ = s.parsed.LoadOrStore(source, cached)
		}
	}
	return cached.(*parsedTemplate).get("", source)
}

// RenderNative renders each string in value as dbt does in YAML, where the
// result need not be a string.
func (s *Snippets) RenderNative(th *jinja.Thread, value jinja.Value, globals jinja.Globals) (jinja.Value, error) {
	return MapStrings(value, func(source string) (jinja.Value, error) {
		if !HasJinja(source) {
			return jinja.Str(strings.TrimSuffix(source, "\n")), nil
		}
		template, err := s.Parse(source)
		if err != nil {
			return nil, err
		}
		return template.RenderNative(th, globals)
	})
}

// HasJinja is dbt's test for whether a text needs rendering. Other text is
// taken as it is, with its line endings.
func HasJinja(text string) bool {
	for _, delimiter := range [...]string{"{{", "{%", "{#", "}}", "%}", "#}"} {
		if strings.Contains(text, delimiter) {
			return true
		}
	}
	return false
}

// snippetsIn returns the strings in v that hold Jinja.
func snippetsIn(v jinja.Value) []string {
	var found []string
	_, _ = MapStrings(v, func(text string) (jinja.Value, error) {
		if HasJinja(text) {
			found = append(found, text)
		}
		return jinja.None, nil
	})
	return found
}
