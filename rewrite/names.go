package rewrite

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

const differsNow = "depends on vars, the environment or the target, and differs here from the manifest's (`dbt parse` with the same ones may mend that)"

var nameKeys = []string{"alias", "schema", "database"}

// refuseMovingNames finds a table, the node's own or one that it reads, that
// dbt would now name or read otherwise than when it wrote the manifest.
func (r *Rewriter) refuseMovingNames(node *manifest.Node) error {
	for _, named := range inputsOf(node) {
		reason, known := r.movingNames.Load(named)
		if !known {
			reason, _ = r.movingNames.LoadOrStore(named, r.whyNameMoves(named))
		}
		if reason != "" {
			return &NeedsDbt{reason.(string)}
		}
	}
	return nil
}

// Renamed says why dbt would now write a model to another table than the manifest's, in every partition, or returns "".
func (r *Rewriter) Renamed(node *manifest.Node) string {
	if reason := r.whyNameMoves(node); strings.HasSuffix(reason, differsNow) {
		return reason
	}
	return ""
}

// inputsOf lists a node and what its SQL names, also through ephemeral parents.
func inputsOf(node *manifest.Node) []*manifest.Node {
	inputs, seen := []*manifest.Node{node}, manifest.Selection{}
	for i := 0; i < len(inputs); i++ {
		for _, parent := range inputs[i].Parents {
			if (i == 0 || inputs[i].IsEphemeral()) && !seen[parent] {
				inputs, seen[parent] = append(inputs, parent), true
			}
		}
	}
	return inputs
}

// whyNameMoves returns "" where the manifest holds, which it is taken to wherever an input is missing.
func (r *Rewriter) whyNameMoves(node *manifest.Node) string {
	byPartition := "the table name of " + node.Label + " depends on the partition"
	naming := r.Project.Reaches.OfName(node)
	if r.ReadsPartition(naming) {
		return byPartition
	}
	if r.mayFollowUnseenYAML(node, node.RelationName) {
		return "the table name of " + node.Label + unseenYAML
	}
	in, key := r.inputsAt(nil, r.ExampleWindow(), true), ""
	switch node.Kind {
	case "source":
		key = r.changedSourceName(node, in)
	case "model":
		config := r.newModelConfig(node, r.Project.Reaches.Of(node))
		if config.namesByPartition() {
			return byPartition
		}
		key = config.changedIdentity(in)
		if key == "" && len(naming.Vars) > 0 {
			key = r.changedGeneratedName(node, in)
		}
	}
	if key == "" {
		return ""
	}
	return fmt.Sprintf("the %s of %s %s", key, node.Label, differsNow)
}

var looksDated = regexp.MustCompile(`(19|20)\d\d\D?(0[1-9]|1[0-2])`)

const unseenYAML = " holds a date, and the YAML that would tell whether it follows the partition is not at hand; give --project-dir"

// mayFollowUnseenYAML reports whether text may come from a partition var in a
// properties file that we cannot read. The manifest keeps no trace of such Jinja.
func (r *Rewriter) mayFollowUnseenYAML(node *manifest.Node, text string) bool {
	home := node.PatchPackage
	if node.Kind == "source" {
		home = node.Package
	}
	return home != "" && len(r.vars)+len(r.env) > 0 && r.Project.Files.PackageDir(home) == "" && looksDated.MatchString(text)
}

func (r *Rewriter) changedSourceName(node *manifest.Node, in *dbtcontext.Inputs) string {
	for _, part := range r.Project.Templated.SourceNames(node) {
		var trace dbtcontext.Trace
		value, err := r.Engine.TemplatedConfig(node, part, in, &trace)
		if name, isText := jinja.AsString(value); err == nil && isText && len(trace.Assumed) == 0 && name != node.JSON.Get(part.Key).Str {
			return part.Key[strings.LastIndex(part.Key, ".")+1:]
		}
	}
	return ""
}

func (r *Rewriter) changedGeneratedName(node *manifest.Node, in *dbtcontext.Inputs) string {
	for _, key := range nameKeys {
		var trace dbtcontext.Trace
		name, err := r.Engine.GeneratedName(node, key, in, &trace)
		sure := err == nil && len(trace.Vars) > 0 && len(trace.Assumed) == 0 && !trace.Clock && !trace.Invocation
		if recorded := node.Field(key).Str; sure && recorded != "" && !strings.EqualFold(strings.TrimSpace(name), recorded) {
			return key
		}
	}
	return ""
}

// changedIdentity returns a key that decides which table the model is or how it is read, if it differs from the manifest's.
func (c *modelConfig) changedIdentity(in *dbtcontext.Inputs) string {
	settings, trace, err := c.evaluate(in)
	if err != nil || len(trace.Assumed) > 0 || (len(trace.Vars)+len(trace.Envs) == 0 && !trace.Target) {
		return ""
	}
	for _, key := range identityKeys {
		value, isSet := settings.GetStr(key)
		if !isSet {
			continue
		}
		// A reader's SQL is the same over a view and over a table.
		if key == "materialized" && (value == jinja.Str("ephemeral")) == c.node.IsEphemeral() {
			continue
		}
		if plain, err := manifest.Plain(value); err == nil && !reflect.DeepEqual(plain, c.node.Config.Get(key).Value()) {
			return key
		}
	}
	return ""
}

func (c *modelConfig) namesByPartition() bool {
	r := c.rewriter
	if !slices.ContainsFunc(nameKeys, func(key string) bool { return c.node.Config.Get(key).Str != "" }) {
		return false
	}
	for _, at := range trialTimes {
		settings, trace, err := c.evaluate(r.inputsAt(nil, partition.Window{Start: at}, true))
		if readsPartition := r.readsAny(trace.Vars, trace.Envs); err != nil || !readsPartition {
			return readsPartition
		}
		for _, key := range nameKeys {
			value, isSet := settings.GetStr(key)
			if name, _ := jinja.AsString(value); isSet && name != c.node.Config.Get(key).Str {
				return true
			}
		}
	}
	return false
}
