package conn

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/dbtpart/dbtpart/manifest"
)

// Settings reads a target's settings, secrets included, and keeps the first error.
type Settings struct {
	output *manifest.Output
	Err    error
}

// Settings returns a reader of the target's settings.
func (t Target) Settings() *Settings { return &Settings{output: t.Output} }

// Value returns a setting, or nil.
func (s *Settings) Value(key string) any {
	value, err := s.output.Private(key)
	s.Err = cmp.Or(s.Err, err)
	return value
}

// Refuse records that a setting is not what it must be.
func (s *Settings) Refuse(key, want string) {
	s.Err = cmp.Or(s.Err, fmt.Errorf("%s: %s of the target %s must be %s", s.output.Profile.Path, key, s.output.Name, want))
}

// Text returns a setting as text.
func (s *Settings) Text(key string) string { return TextOf(s.Value(key)) }

// Count returns a whole number, or absent.
func (s *Settings) Count(key string, absent int) int {
	n, err := strconv.Atoi(cmp.Or(s.Text(key), strconv.Itoa(absent)))
	if err != nil || n < 0 {
		s.Refuse(key, "a whole number, 0 or more")
	}
	return n
}

// Dict returns a dictionary, or nil.
func (s *Settings) Dict(key string) map[string]any {
	value := s.Value(key)
	dict, ok := value.(map[string]any)
	if !ok && value != nil {
		s.Refuse(key, "a dictionary")
	}
	return dict
}

// List returns a list, or nil.
func (s *Settings) List(key string) []any {
	value := s.Value(key)
	list, ok := value.([]any)
	if !ok && value != nil {
		s.Refuse(key, "a list")
	}
	return list
}

// InProject returns a profile's path as dbt finds it, when run in the project's folder.
func InProject(project *manifest.Project, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(project.Dir, path)
	}
	return Absolute(path)
}

// Absolute returns the absolute path.
func Absolute(path string) string {
	full, _ := filepath.Abs(path) // it fails only if the working folder is gone
	return cmp.Or(full, path)
}
