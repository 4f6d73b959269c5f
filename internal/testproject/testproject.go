// Package testproject writes a small dbt project together with a manifest for it,
// for the cases that no fixture holds. The project is named p, and is on PostgreSQL.
package testproject

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/fixtures"
)

// Files maps a path in the project to its text.
type Files map[string]string

// Node is an entry of the manifest.
type Node map[string]any

// Configs of the two kinds of partitioned model, as JSON keys.
const (
	Hourly     = `"materialized": "incremental", "incremental_strategy": "delete+insert", "unique_key": "_partition_hourly"`
	Microbatch = `"materialized": "incremental", "incremental_strategy": "microbatch", "unique_key": "id",
		"event_time": "at", "batch_size": "day", "begin": "2022-12-01T00:00:00", "lookback": 1`
)

var reference = regexp.MustCompile(`ref\('(\w+)'\)|source\('raw', '(\w+)'\)|function\('(\w+)'\)`)

// Model returns a view, unless config, which is lists of JSON keys, says otherwise.
// Its parents are those that sql names as ref('x'), source('raw', 'x') or function('x').
func Model(name, sql string, config ...string) Node {
	parents := []string{}
	for _, match := range reference.FindAllStringSubmatch(sql, -1) {
		switch {
		case match[1] != "":
			parents = append(parents, "model.p."+match[1])
		case match[2] != "":
			parents = append(parents, "source.p.raw."+match[2])
		default:
			parents = append(parents, "function.p."+match[3])
		}
	}
	settings := keys(append([]string{`"materialized": "view", "full_refresh": null, "meta": {}`}, config...))
	return Node{
		"unique_id": "model.p." + name, "resource_type": "model", "name": name, "package_name": "p", "fqn": []string{"p", name},
		"original_file_path": "models/" + name + ".sql", "raw_code": sql, "checksum": Node{"checksum": strings.Repeat("0", 64)},
		"database": "db", "schema": "mart", "alias": name, "relation_name": `"db"."mart"."` + name + `"`,
		"config": settings, "tags": settings["tags"], "meta": settings["meta"], "depends_on": Node{"nodes": parents},
	}
}

// Source returns a table of the source raw, declared in models/sources.yml.
func Source(name string, config ...string) Node {
	return Node{
		"unique_id": "source.p.raw." + name, "resource_type": "source", "name": name, "source_name": "raw", "package_name": "p",
		"fqn": []string{"p", "raw", name}, "original_file_path": "models/sources.yml", "config": keys(config),
		"database": "db", "schema": "raw", "identifier": name, "relation_name": `"db"."raw"."` + name + `"`,
	}
}

// Function returns a SQL function of one argument, x, whose type it returns.
func Function(name, body, dataType string) Node {
	return Model(name, body, `"materialized": "function", "type": "scalar"`).With("unique_id", "function.p."+name).With("resource_type", "function").
		With("original_file_path", "functions/"+name+".sql").With("relation_name", nil).
		With("arguments", []Node{{"name": "x", "data_type": dataType}}).With("returns", Node{"data_type": dataType})
}

// Macro returns a macro of the project, in a file of its own.
func Macro(name, parameters, body string) Node {
	return Node{
		"unique_id": "macro.p." + name, "resource_type": "macro", "name": name, "package_name": "p", "original_file_path": "macros/" + name + ".sql",
		"macro_sql": "{% macro " + name + "(" + parameters + ") %}" + body + "{% endmacro %}",
	}
}

func keys(lists []string) map[string]any {
	var merged map[string]any
	if err := json.Unmarshal([]byte("{"+strings.Join(lists, ",")+"}"), &merged); err != nil {
		panic(err)
	}
	return merged
}

// With returns the node with one key set.
func (n Node) With(key string, value any) Node {
	changed := maps.Clone(n)
	changed[key] = value
	return changed
}

// RunResults is the target/run_results.json of a `dbt compile` with these JSON keys among its args.
func RunResults(args string) string {
	return `{"metadata": {"invocation_id": "1"}, "args": {"which": "compile", ` + args + `}}`
}

// Write returns the folder of a new project. Files adds to, or replaces, those that the nodes imply.
func Write(t testing.TB, files Files, nodes ...Node) string {
	t.Helper()
	dir := t.TempDir()
	WriteTo(t, dir, files, nodes...)
	return dir
}

// WriteTo is Write in a folder that exists.
func WriteTo(t testing.TB, dir string, files Files, nodes ...Node) {
	t.Helper()
	all := Files{"dbt_project.yml": "name: p\nprofile: p\n", "models/sources.yml": "version: 2\n"}
	sections := map[string]Node{"nodes": {}, "sources": {}, "functions": {}, "macros": builtInMacros(t), "metadata": {
		"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "dbt_version": "1.11.7",
		"adapter_type": "postgres", "project_name": "p", "invocation_id": "1",
	}}
	for _, node := range nodes {
		section, text := "nodes", node["raw_code"]
		switch node["resource_type"] {
		case "source":
			section = "sources"
		case "function":
			section = "functions"
		case "macro":
			section, text = "macros", node["macro_sql"]
		}
		sections[section][node["unique_id"].(string)] = node
		if text != nil && node["package_name"] == "p" {
			all[node["original_file_path"].(string)] = text.(string)
		}
	}
	manifest, err := json.Marshal(sections)
	if err != nil {
		t.Fatal(err)
	}
	all["target/manifest.json"] = string(manifest)
	maps.Copy(all, files)
	Put(t, dir, all)
}

// Put writes files under dir.
func Put(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Read returns the text of a file under dir.
func Read(t testing.TB, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func builtInMacros(t testing.TB) Node {
	recorded := Read(t, fixtures.Get(t, "context").Recording("postgres").StateDir(fixtures.Parsed), "manifest.json")
	macros := Node{}
	for id, macro := range gjson.Get(recorded, "macros").All() {
		if strings.HasPrefix(id.Str, "macro.dbt") {
			macros[id.Str] = json.RawMessage(macro.Raw)
		}
	}
	return macros
}

// Snippet returns the first block of code in a language on a page of the docs, so that a test can run what users copy.
func Snippet(t testing.TB, page, language string) string {
	t.Helper()
	_, rest, found := strings.Cut(Read(t, filepath.Dir(fixtures.Root()), page), "```"+language+"\n")
	if !found {
		t.Fatalf("%s has no block of %s", page, language)
	}
	code, _, _ := strings.Cut(rest, "```")
	return code
}
