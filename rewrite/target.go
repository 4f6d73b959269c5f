package rewrite

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// chooseTarget finds the target that the manifest was made for. The manifest's
// table names are fixed, so any other would give SQL that mixes two targets.
func (r *Rewriter) chooseTarget(profile *manifest.Profile) (dbtcontext.Target, error) {
	asked, recorded := r.Project.Options.Target, ""
	if r.Project.Invocation != nil {
		recorded = r.Project.Invocation.Target
	}
	if asked != "" && recorded != "" && asked != recorded {
		return dbtcontext.Target{}, r.otherTarget(asked, "it was made with --target "+recorded)
	}
	name := cmp.Or(asked, recorded)
	if profile == nil {
		return r.impliedTarget(name), nil
	}
	output := profile.Output(cmp.Or(name, profile.Default))
	if output == nil && asked != "" && recorded == "" {
		var names []string
		for _, other := range profile.Outputs {
			names = append(names, other.Name)
		}
		return dbtcontext.Target{}, fmt.Errorf("%s: the profile %s has no target %s; it has %s", profile.Path, profile.Name, asked, strings.Join(names, ", "))
	}
	if output != nil {
		mismatch := r.Mismatch(output)
		if mismatch == "" {
			return dbtcontext.Target{Name: output.Name, Output: output}, nil
		}
		if asked != "" && recorded == "" {
			return dbtcontext.Target{}, r.otherTarget(asked, mismatch)
		}
	}
	var fitting []*manifest.Output
	for _, other := range profile.Outputs {
		if name == "" && r.Mismatch(other) == "" {
			fitting = append(fitting, other)
		}
	}
	if len(fitting) == 1 {
		return dbtcontext.Target{Name: fitting[0].Name, Output: fitting[0]}, nil
	}
	return r.impliedTarget(name), nil
}

func (r *Rewriter) otherTarget(asked, evidence string) error {
	return fmt.Errorf("%s was not made for the target %s: %s; run `%s`", r.Project.Path, asked, evidence, r.ParseCommand(asked))
}

// Mismatch says how the manifest shows that it was not made for an output, or returns "".
func (r *Rewriter) Mismatch(output *manifest.Output) string {
	if adapter := output.Adapter(); adapter != "" && adapter != r.Project.Adapter {
		return fmt.Sprintf("it is for %s, and the target is %s", r.Project.Adapter, adapter)
	}
	engine := dbtcontext.New(r.Project, dbtcontext.Target{Name: output.Name, Output: output})
	tried := map[string]bool{}
	for _, node := range r.Project.Nodes {
		if node.Kind != "model" || node.Package != r.Project.ProjectName {
			continue
		}
		if tried[node.Database+"."+node.Schema] {
			continue
		}
		tried[node.Database+"."+node.Schema] = true
		for _, part := range [][2]string{{"database", node.Database}, {"schema", node.Schema}} {
			var trace dbtcontext.Trace
			name, err := engine.GeneratedName(node, part[0], r.recordedInputs(), &trace)
			unsure := err != nil || trace.Clock || trace.Invocation || (len(trace.Vars) > 0 && !r.knowsRecordedVars())
			name = strings.TrimSpace(name)
			if !unsure && part[1] != "" && !strings.EqualFold(name, part[1]) {
				return fmt.Sprintf("it puts %s in the %s %s, and the target would put it in %s", node.Label, part[0], part[1], name)
			}
		}
	}
	return ""
}

func (r *Rewriter) knowsRecordedVars() bool {
	return r.Project.Invocation != nil && r.Project.Invocation.KnowsVars
}

// impliedTarget takes the database and schema from a model that has no custom
// ones, which holds only under dbt's own naming macros.
func (r *Rewriter) impliedTarget(name string) dbtcontext.Target {
	target := dbtcontext.Target{Name: name}
	for part, value := range map[string]*string{"database": &target.Database, "schema": &target.Schema} {
		macro := "generate_" + part + "_name"
		if isCustom(r.Project.Macros.Find(r.Project.ProjectName, macro)) || isCustom(r.Project.Macros.Dispatch(r.Project.ProjectName, macro, "dbt")) {
			continue
		}
		for _, node := range r.Project.Nodes {
			if node.Kind == "model" && node.Package == r.Project.ProjectName && node.Config.Get(part).Type == gjson.Null {
				*value = node.Field(part).Str
				break
			}
		}
	}
	return target
}

func isCustom(macro *manifest.Macro) bool { return macro != nil && !macro.BuiltIn }
