package manifest

import (
	"bytes"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/rewrite/jinja"
)

// TemplatedConfig is a config that YAML sets with Jinja. The manifest holds
// only what it came to under the vars of dbt's last call.
type TemplatedConfig struct {
	Key      string
	Value    jinja.Value
	InSchema bool // in a properties file, where project vars apply; else in dbt_project.yml
}

// TemplatedConfigs returns those of a model, weakest first.
func (p *Project) TemplatedConfigs(node *Node) []TemplatedConfig {
	var configs []TemplatedConfig
	add := func(key string, value jinja.Value, inSchema bool) {
		// Hooks are rendered when they run, not when they are parsed.
		if !strings.HasSuffix(key, "hook") && len(snippetsIn(value)) > 0 {
			configs = append(configs, TemplatedConfig{key, value, inSchema})
		}
	}
	rendered := node.Config.Map()
	for key, value := range node.Field("unrendered_config").All() {
		if HasJinja(value.Raw) && value.Raw != rendered[key.Str].Raw {
			add(key.Str, FromJSON(value), false)
		}
	}
	for _, model := range listOf(at(p.yamlWithVars(node.PatchPackage, node.PatchPath), "models")) {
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

// SourceNameSnippets returns the Jinja that goes into the name of a source's table.
func (p *Project) SourceNameSnippets(node *Node) []string {
	var snippets []string
	for _, source := range listOf(at(p.yamlWithVars(node.Package, node.Path), "sources")) {
		if text(at(source, "name")) != node.Field("source_name").Str {
			continue
		}
		for _, table := range append([]jinja.Value{source}, listOf(at(source, "tables"))...) {
			if name := text(at(table, "name")); table != source && name != node.Name && !HasJinja(name) {
				continue
			}
			for _, key := range []string{"database", "schema", "identifier", "meta", "config"} {
				snippets = append(snippets, snippetsIn(at(table, key))...)
			}
		}
	}
	return snippets
}

// yamlWithVars returns a properties file if it calls var() or env_var(), and else nil.
func (p *Project) yamlWithVars(packageName, path string) jinja.Value {
	if path == "" || p.PackageDir(packageName) == "" {
		return nil
	}
	file := p.File(packageName, path)
	read, _ := p.yamlFiles.LoadOrStore(file, sync.OnceValue(func() jinja.Value {
		data, _ := readFile(file)
		if !bytes.Contains(data, []byte("var(")) && !bytes.Contains(data, []byte("var (")) {
			return nil
		}
		value, _ := ParseYAML(data) // dbt read it, and StaleFiles tells if it changed since
		return value
	}))
	return read.(func() jinja.Value)()
}
