// Package runtest writes a made-up dbt project that the runner can execute on a test's database.
// Its models are in the schema mart.
package runtest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// Object is a JSON object.
type Object = map[string]any

// Project is a made-up project and its database.
type Project struct {
	T   testing.TB
	DB  testdb.DB
	Dir string
}

// New returns a project whose sessions are in UTC.
func New(t testing.TB, db testdb.DB, nodes ...testproject.Node) *Project {
	p := &Project{t, db, t.TempDir()}
	p.SetZone("UTC")
	p.Define(nodes...)
	return p
}

// OnEachWarehouse runs a test on a new database of each kind, side by side.
func OnEachWarehouse(t *testing.T, test func(t *testing.T, db testdb.DB)) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) testdb.DB{"duckdb": testdb.DuckDB, "postgres": testdb.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func (p *Project) check(err error) {
	p.T.Helper()
	if err != nil {
		p.T.Fatal(err)
	}
}

// Put writes a value to a file of the project, as JSON, which is also YAML.
func (p *Project) Put(name string, value any) {
	text, err := json.Marshal(value)
	p.check(err)
	testproject.Put(p.T, p.Dir, testproject.Files{name: string(text)})
}

// Output returns the settings of a target on the database.
func (p *Project) Output(zone string) Object {
	if p.DB.Adapter() == "duckdb" {
		return Object{"type": "duckdb", "path": p.DB.Path(), "schema": "mart", "threads": 4, "settings": Object{"TimeZone": zone}}
	}
	return Object{
		"type": "postgres", "dbname": p.DB.Name(), "schema": "mart", "threads": 4, "host": "{{ env_var('PGHOST') }}",
		"port": "{{ env_var('PGPORT', '5432') | int }}", "user": "{{ env_var('PGUSER', 'postgres') }}", "password": "{{ env_var('PGPASSWORD', '') }}",
	}
}

// ConnectTo makes some settings those of the project's one target.
func (p *Project) ConnectTo(output Object) {
	p.Put("profiles.yml", Object{"p": Object{"target": "dev", "outputs": Object{"dev": output}}})
}

// SetZone sets the time zone of the runner's sessions.
func (p *Project) SetZone(zone string) {
	if p.DB.Adapter() == "postgres" {
		p.DB.MustExec(fmt.Sprintf("alter database %s set timezone to '%s'", p.DB.Name(), zone))
	}
	p.ConnectTo(p.Output(zone))
}

// compiledFor are the partition vars that a model may read, as the manifest was compiled with them.
var compiledFor = map[string]string{"target_partition": "2024-01-01T00:00", "lo": "2024-01-01 00:00:00", "hi": "2024-01-01 00:00:00"}

// Define replaces the project's nodes. It needs no dbt: the manifest's compiled SQL is our own, which other packages hold to dbt's.
func (p *Project) Define(nodes ...testproject.Node) {
	p.check(os.RemoveAll(filepath.Join(p.Dir, "models")))
	var sources strings.Builder
	for _, node := range nodes {
		fmt.Fprint(&sources, node["raw_code"], node["config"])
	}
	vars := map[string]string{}
	for name, value := range compiledFor {
		if strings.Contains(sources.String(), `var("`+name+`")`) || strings.Contains(sources.String(), `var('`+name+`')`) {
			vars[name] = value
		}
	}
	testproject.WriteTo(p.T, p.Dir, nil, nodes...)
	p.Put("target/run_results.json", Object{"metadata": Object{"invocation_id": "1"}, "args": Object{"which": "compile", "vars": vars}})

	text := strings.NewReplacer(`"db"`, `"`+p.DB.Name()+`"`, `\"db\"`, `\"`+p.DB.Name()+`\"`, `"adapter_type":"postgres"`, `"adapter_type":"`+p.DB.Adapter()+`"`).
		Replace(testproject.Read(p.T, p.Dir, "target/manifest.json"))
	var file Object
	p.check(json.Unmarshal([]byte(text), &file))
	file["metadata"].(Object)["invocation_started_at"] = "2024-01-01T00:00:00Z"
	p.Put("target/manifest.json", file)
	parsed, err := Open(p.Dir, "", time.Now())
	p.check(err)
	in := &dbtcontext.Inputs{Now: parsed.StartedAt, Var: func(name string) jinja.Value {
		if value, isSet := vars[name]; isSet {
			return jinja.Str(value)
		}
		return nil
	}}
	for id, node := range file["nodes"].(Object) {
		if sql, err := parsed.Rewriter.Engine.Select(parsed.Node(id), in, &dbtcontext.Trace{}); err == nil {
			node.(Object)["compiled_code"] = sql
		}
	}
	p.Put("target/manifest.json", file)
}

// Open opens the project in a folder, as a command with these --vars and selectors would.
func Open(dir, vars string, now time.Time, selectors ...string) (*project.Project, error) {
	return project.Open(project.Options{ProjectDir: dir, ProfilesDir: dir, Vars: vars, Select: selectors, Now: now})
}
