package conn

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/dbtpart/dbtpart/manifest"
)

// profile reads a target's settings, secrets included, and keeps the first error.
type profile struct {
	output *manifest.Output
	err    error
}

func (p *profile) value(key string) any {
	value, err := p.output.Private(key)
	p.err = cmp.Or(p.err, err)
	return value
}

func (p *profile) refuse(key, want string) {
	p.err = cmp.Or(p.err, fmt.Errorf("%s: %s of the target %s must be %s", p.output.Profile.Path, key, p.output.Name, want))
}

func (p *profile) text(key string) string { return textOf(p.value(key)) }

func (p *profile) count(key string, absent int) int {
	n, err := strconv.Atoi(cmp.Or(p.text(key), strconv.Itoa(absent)))
	if err != nil || n < 0 {
		p.refuse(key, "a whole number, 0 or more")
	}
	return n
}

func (p *profile) dict(key string) map[string]any {
	value := p.value(key)
	dict, ok := value.(map[string]any)
	if !ok && value != nil {
		p.refuse(key, "a dictionary")
	}
	return dict
}

func (p *profile) list(key string) []any {
	value := p.value(key)
	list, ok := value.([]any)
	if !ok && value != nil {
		p.refuse(key, "a list")
	}
	return list
}

// textOf returns a scalar as Session.Query promises it.
func textOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case float32:
		return strconv.FormatFloat(float64(value), 'f', -1, 32)
	case []byte:
		return string(value)
	}
	return fmt.Sprint(value)
}

// inProject returns a profile's path as dbt finds it, when run in the project's folder.
func inProject(project *manifest.Project, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(project.Dir, path)
	}
	return absolute(path)
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // it fails only if the working folder is gone
	return cmp.Or(full, path)
}
