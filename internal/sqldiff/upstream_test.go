package sqldiff

import (
	"regexp"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testproject"
)

func upstreamProject(t *testing.T, schema, view, function string) string {
	return testproject.Write(t, nil,
		inSchema(schema, hourly("m", "and id in (select id from {{ ref('v') }})")), inSchema(schema, hourly("calls", "and {{ function('scale') }}(id) > 0")),
		inSchema(schema, testproject.Model("v", view+" from {{ ref('stored') }}")), inSchema(schema, testproject.Function("scale", function, "integer")),
		inSchema(schema, testproject.Model("stored", "select 1 as id", `"materialized": "table"`)))
}

func TestUpstreamChanges(t *testing.T) {
	before := upstreamProject(t, "prod", "select id", "x * 2")
	for after, want := range map[string][]string{
		upstreamProject(t, "dev", "select -id", "x * 2"):          {"# m: changed", "upstream view v", "\n+select -id", "!calls"},
		upstreamProject(t, "dev", "select id", "x * 3"):           {"# calls: changed", "upstream function scale", "-x * 2", "+x * 3", "!# m:"},
		upstreamProject(t, "dev", "-- a note\nselect  id", "x*2"): {"No difference", "!lacks"},
	} {
		for name, report := range bothWays(t, before, after, Options{}) {
			wantText(t, name, report, want...)
		}
	}
}

func TestSnapshotWithoutUpstreamShowsNoChange(t *testing.T) {
	project, dir := upstreamProject(t, "prod", "select id", "x * 2"), t.TempDir()
	must(AgainstSnapshot(open(project), dir, true, Options{}))
	entry := regexp.MustCompile(`,\s*\{"form":"upstream"[^}]*\}|\{"form":"upstream"[^}]*\},`)
	for _, index := range []string{"models/m.json", "models/calls.json"} {
		testproject.Put(t, dir, files{index: entry.ReplaceAllString(testproject.Read(t, dir, index), "")})
	}
	wantText(t, "older", must(AgainstSnapshot(open(project), dir, false, Options{})), "No difference", "lacks the views and functions of calls, m")
}
