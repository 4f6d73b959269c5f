package project_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

// planValidator holds a plan to docs/plan.schema.json, and also refuses a key that it does not describe.
func planValidator(t *testing.T) func(plan string) error {
	var document map[string]any
	if err := json.Unmarshal([]byte(testproject.Read(t, filepath.Dir(fixtures.Root()), "docs/plan.schema.json")), &document); err != nil {
		t.Fatal(err)
	}
	document["unevaluatedProperties"] = false
	for _, name := range []string{"step", "model", "test", "command"} {
		document["$defs"].(map[string]any)[name].(map[string]any)["unevaluatedProperties"] = false
	}
	schemas := jsonschema.NewCompiler()
	schemas.AssertFormat()
	if err := schemas.AddResource("plan.schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema := schemas.MustCompile("plan.schema.json")
	return func(plan string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(plan))
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

func TestPlansMeetTheirSchema(t *testing.T) {
	validate := planValidator(t)
	for _, r := range fixtures.Recordings(t) {
		t.Run(r.String(), func(t *testing.T) {
			setEnv(t, r.Project)
			opened, _ := openRecording(t, r, fixtures.Compiled)
			planned, err := plan.New(opened, partition.Range{Start: timeOf(t, "2022-12-16T22"), End: timeOf(t, "2022-12-17T01"), Now: opened.Now})
			if err != nil {
				t.Fatal(err)
			}
			tree := &memoryTree{}
			if _, err = output.Write(t.Context(), planned, tree); err == nil {
				err = validate(tree.read(t, output.PlanFile))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

// The sample stays as it is: what users stored must meet every later schema of version 1.
func TestAStoredPlanStillMeetsTheSchema(t *testing.T) {
	validate, stored := planValidator(t), testproject.Read(t, "testdata", "plan-v1.json")
	if err := validate(stored); err != nil {
		t.Error(err)
	}
	for old, broken := range map[string]string{`"format_version": 1`: `"format_version": 2`, `"depends_on"`: `"needs"`, `"run":"run/`: `"file":"run/`} {
		if validate(strings.Replace(stored, old, broken, 1)) == nil {
			t.Errorf("a plan with %s passes", broken)
		}
	}
}
