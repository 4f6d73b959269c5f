package run

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

// model is an incremental model that replaces the partitions of its column `at`. A test can edit it before it becomes a node.
type model struct {
	name, sql    string
	meta, config object
}

// windowVars are the vars of every model that is not a microbatch.
var windowVars = object{"lo": "{start:%Y-%m-%d %H:%M:%S}", "hi": "{end:%Y-%m-%d %H:%M:%S}"}

func nodesOf(db testdb.DB, models []model) []node {
	nodes := []node{testproject.Source("events", `"event_time": "\"at\""`)}
	for _, m := range models {
		config := object{"materialized": "incremental", "incremental_strategy": "delete+insert", "unique_key": `"at"`}
		meta := object{"column": "at", "vars": windowVars}
		if m.config["incremental_strategy"] == "microbatch" {
			meta, config["event_time"] = object{}, `"at"`
			if db.Adapter() == "duckdb" {
				delete(config, "unique_key")
			}
		}
		maps.Copy(config, m.config)
		maps.Copy(meta, m.meta)
		config["meta"] = object{"dbtpart": meta}
		keys := string(must(json.Marshal(config)))
		nodes = append(nodes, testproject.Model(m.name, m.sql, strings.TrimSuffix(keys[1:], "}")))
	}
	return nodes
}

// projectOf is for models over what loadEvents made.
func projectOf(t *testing.T, db testdb.DB, models ...model) *testProject {
	return &testProject{Project: runtest.New(t, db, nodesOf(db, models)...), t: t}
}

func (p *testProject) define(models ...model) { p.Define(nodesOf(p.DB, models)...) }

// loadEvents makes raw.events: a row every so often, each worth 1.
func loadEvents(db testdb.DB, columnType, from string, count int, every string) {
	db.MustExec(fmt.Sprintf(`create schema raw; create table raw.events as
		select n as id, cast('%s' as %s) + n * interval '%s' as "at", 1 as worth from generate_series(0, %d) as g(n)`, from, columnType, every, count-1))
}

// sumOf is a model that sums a relation's rows in its window.
func sumOf(name, grain, parent string) model {
	from := "{{ ref('" + parent + "') }}"
	if parent == "events" {
		from = "{{ source('raw', 'events') }}"
	}
	return model{name: name, meta: object{"grain": grain}, sql: `
		select date_trunc('` + grain + `', "at") as "at", cast(sum(worth) as bigint) as worth from ` + from + `
		where "at" >= '{{ var("lo") }}' and "at" < '{{ var("hi") }}' group by 1`}
}
