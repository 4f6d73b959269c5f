package manifest

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// TemplatedConfig is a config that YAML sets with Jinja. The manifest holds
// only what it came to under the vars of dbt's last call.
type TemplatedConfig struct {
	Key      string
	Value    jinja.Value
	InSchema bool // in a properties file, where project vars apply; else in dbt_project.yml
}

// Templated finds the configs and source names that YAML writes in Jinja. It is safe for concurrent use.
type Templated struct {
	files     *Files
	settings  *Settings
	yamlFiles sync.Map
}

// Configs returns those of a model, weakest first.
func (t *Templated) Configs(node *Node) []TemplatedConfig {
	var configs []TemplatedConfig
	add := func(key string, value jinja.Value, inSchema bool) {
		// Hooks are rendered when they run, not when they are parsed.
		if !strings.HasSuffix(key, "hook") && len(snippetsIn(value)) > 0 {
			configs = append(configs, TemplatedConfig{key, value, inSchema})
		}
	}
	for key, value := range node.unrenderedConfig.All() {
		if HasJinja(value.Raw) && value.Raw != node.Config.Get(gjson.Escape(key.Str)).Raw {
			add(key.Str, FromJSON(value), false)
		}
	}
	for _, model := range listOf(at(t.yamlWithVars(node.PatchPackage, node.PatchPath), "models")) {
		if text(at(model, "name")) != node.Name {
			continue
		}
		config := jinja.NewDict()
		update(config, dictAt(model, "config"))
		for _, version := range listOf(at(model, "versions")) {
			if text(at(version, "v")) == node.Version {
				update(config, dictAt(version, "config"))
			}
		}
		for key, value := range config.All() {
			add(text(key), value, true)
		}
	}
	return configs
}

// ImposedConfigs returns the keys that the root project sets for a package's
// model. Those, unlike all others in YAML, win over the model's own config().
func (t *Templated) ImposedConfigs(node *Node) []string {
	if node.Package == t.files.root {
		return nil
	}
	var keys []string
	level := dictAt(t.settings.yaml.values, "models")
	for _, folder := range append(Strings(node.fqn), "") {
		for key := range level.All() {
			keys = append(keys, strings.Replace(strings.TrimPrefix(text(key), "+"), "_hook", "-hook", 1))
		}
		level = dictAt(level, folder)
	}
	return keys
}

// sourceEntries returns the YAML that may declare a source's table, and then that of its source.
func (t *Templated) sourceEntries(node *Node) []jinja.Value {
	var entries []jinja.Value
	for _, source := range listOf(at(t.yamlWithVars(node.Package, node.Path), "sources")) {
		if text(at(source, "name")) != node.Field("source_name").Str {
			continue
		}
		for _, table := range listOf(at(source, "tables")) {
			if name := text(at(table, "name")); name == node.Name || HasJinja(name) {
				entries = append(entries, table)
			}
		}
		entries = append(entries, source)
	}
	return entries
}

// SourceNameSnippets returns the Jinja that goes into the name of a source's table.
func (t *Templated) SourceNameSnippets(node *Node) []string {
	var snippets []string
	for _, entry := range t.sourceEntries(node) {
		for _, key := range []string{"database", "schema", "identifier", "meta", "config"} {
			snippets = append(snippets, snippetsIn(at(entry, key))...)
		}
	}
	return snippets
}

// SourceNames returns the parts of a source's name that are written in Jinja.
// Each key is the path at which the manifest holds what that came to.
func (t *Templated) SourceNames(node *Node) []TemplatedConfig {
	entries := t.sourceEntries(node)
	if len(entries) != 2 || text(at(entries[0], "name")) != node.Name || node.PatchPath != "" { // a patch overrides the source
		return nil
	}
	var parts []TemplatedConfig
	for _, key := range []string{"database", "schema", "identifier", "config.external_location", "config.meta.external_location", "meta.external_location"} {
		value := at(entries[0], strings.Split(key, ".")...)
		if value == nil {
			value = at(entries[1], strings.Split(key, ".")...)
			if strings.HasPrefix(key, "meta") {
				key = "source_" + key
			}
		}
		if HasJinja(text(value)) && node.JSON.Get(key).Exists() {
			parts = append(parts, TemplatedConfig{key, value, true})
		}
	}
	return parts
}

// yamlWithVars returns a properties file if it calls var() or env_var() or reads target, and else nil.
func (t *Templated) yamlWithVars(packageName, path string) jinja.Value {
	if path == "" || t.files.PackageDir(packageName) == "" {
		return nil
	}
	file := t.files.Path(packageName, path)
	read, _ := t.yamlFiles.LoadOrStore(file, sync.OnceValue(func() jinja.Value {
		data, _ := readFile(file)
		if !slices.ContainsFunc([]string{"var(", "var (", "target.", "target["}, func(use string) bool { return bytes.Contains(data, []byte(use)) }) {
			return nil
		}
		value, _ := ParseYAML(data) // dbt read it, and StaleFiles tells if it changed since
		return value
	}))
	return read.(func() jinja.Value)()
}
