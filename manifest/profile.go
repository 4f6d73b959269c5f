package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Profile is the project's entry in profiles.yml.
type Profile struct {
	Name, Path string
	Default    string // the target that dbt uses without --target
	Outputs    []*Output
}

// Output is one target of a profile. Its values are rendered only when asked
// for, so that a missing password does not matter to a command that needs none.
type Output struct {
	Name       string
	Profile    *Profile
	renderer   settingRenderer
	settings   *jinja.Dict
	warehouses warehouse.Lookup
}

// ReadProfile returns the project's profile, or nil if there is none to be found.
func (p *Project) ReadProfile() (*Profile, error) {
	name, err := p.Settings.text("profile", "")
	name = cmp.Or(p.Options.Profile, name)
	if name == "" || err != nil {
		return nil, err
	}
	dirs := []string{p.Options.ProfilesDir}
	if dirs[0] == "" {
		home, _ := os.UserHomeDir()
		dirs = []string{".", p.Dir, filepath.Join(home, ".dbt")}
	}
	for _, dir := range dirs {
		profile := &Profile{Name: name, Path: filepath.Join(dir, "profiles.yml")}
		profiles, err := readYAML(profile.Path)
		if errors.Is(err, fs.ErrNotExist) || (err == nil && at(profiles, name) == nil) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if target, err := p.Settings.renderer.render(at(profiles, name, "target"), false); err == nil {
			profile.Default = cmp.Or(text(target), "default")
		}
		for target, settings := range dictAt(profiles, name, "outputs").All() {
			profile.Outputs = append(profile.Outputs, &Output{text(target), profile, p.Settings.renderer, dictAt(settings), p.warehouses})
		}
		return profile, nil
	}
	return nil, nil
}

// Output returns the target of that name, or nil.
func (p *Profile) Output(name string) *Output {
	if i := slices.IndexFunc(p.Outputs, func(o *Output) bool { return o.Name == name }); i >= 0 {
		return p.Outputs[i]
	}
	return nil
}

// spellings lists the other names that a profile may give a key.
var spellings = map[string][]string{
	"database": {"dbname", "project", "catalog"},
	"schema":   {"dataset"},
	"password": {"pass"},
}

// Public returns a setting that may reach SQL and logs, or nil if it is not
// set. A setting that is built from a secret environment variable is an error.
func (o *Output) Public(key string) (jinja.Value, error) { return o.value(key, false) }

func (o *Output) value(key string, allowSecrets bool) (jinja.Value, error) {
	raw := at(o.settings, key)
	for _, other := range spellings[key] {
		raw = cmp.Or(raw, at(o.settings, other))
	}
	if raw == nil {
		return o.defaultValue(key)
	}
	value, err := o.renderer.render(raw, allowSecrets)
	if err != nil {
		return nil, fmt.Errorf("%s: %s of the target %s: %w", o.Profile.Path, key, o.Name, err)
	}
	return value, nil
}

func (o *Output) defaultValue(key string) (jinja.Value, error) {
	if key == "type" {
		return nil, nil
	}
	switch adapter := o.warehouses(o.Adapter()).Profile; {
	case adapter.Defaults[key] != "":
		return jinja.Str(adapter.Defaults[key]), nil
	case adapter.DefaultsToSetting[key] != "":
		return o.Public(adapter.DefaultsToSetting[key])
	case slices.Contains(adapter.DefaultsToNone, key):
		return jinja.None, nil
	case key == "database" && adapter.DatabaseOfPath != nil:
		file, err := o.value("path", true)
		return jinja.Str(adapter.DatabaseOfPath(text(file))), err
	}
	return nil, nil
}

// Adapter returns the output's type, or "" if it cannot be told.
func (o *Output) Adapter() string {
	adapter, _ := o.Public("type")
	return text(adapter)
}
