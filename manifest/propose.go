package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Proposal is a guess at the meta.dbtpart that some models lack.
type Proposal struct {
	Models []*Node
	grain  partition.Grain
	key    string // vars or env
	inputs []*timeInput
}

// Propose looks among the selected incremental models that are not partitioned
// for those that seem to be built one window at a time. It returns nil for none.
func (d *Detector) Propose(selection Selection) *Proposal {
	var models []*Partitioned
	for _, node := range d.project.Nodes {
		if node.Kind != "model" || !selection[node] || node.Materialized != "incremental" || isMarked(node) || node.Meta().Exists() {
			continue
		}
		if reach := d.project.Reaches.Of(node); !slices.Contains(reach.Vars, DefaultVar) {
			models = append(models, &Partitioned{Node: node, Reach: reach, Column: inferColumn(node)})
		}
	}
	proposal := d.propose(models)
	hourly := true
	for _, model := range models {
		if slices.ContainsFunc(proposal.inputs, func(in *timeInput) bool { return in.readers[model.Node] }) {
			proposal.Models, hourly = append(proposal.Models, model.Node), hourly && inferGrain(model) == string(partition.Hour)
		}
	}
	if proposal.Models == nil {
		return nil
	}
	if hourly {
		proposal.grain = partition.Hour
	}
	return proposal
}

func (d *Detector) propose(models []*Partitioned) *Proposal {
	inputs, areEnv := d.timeInputs(models)
	proposal := &Proposal{grain: guessGrain(inputs), key: "vars", inputs: inputs}
	if areEnv {
		proposal.key = "env"
	}
	return proposal
}

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// YAML returns the lines that go under `models:` in dbt_project.yml.
func (proposal *Proposal) YAML() string {
	lines := []string{"  +meta:", "    dbtpart:", "      enabled: " + enabledAuto, "      grain: " + string(proposal.grain), "      " + proposal.key + ":"}
	for _, in := range proposal.inputs {
		name := in.name
		if !plainKey.MatchString(name) {
			name = strconv.Quote(name)
		}
		lines = append(lines, fmt.Sprintf("        %s: %q", name, in.guessFormat(proposal.inputs, proposal.grain)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// suggestMeta returns the config line that a model lacks. Its grain may be unknown yet.
func (d *Detector) suggestMeta(model *Partitioned, declared meta) string {
	proposal := d.propose([]*Partitioned{model})
	grain := cmp.Or(model.Grain, proposal.grain)
	if len(declared.Vars)+len(declared.Env) > 0 || slices.Contains(model.Reach.Vars, DefaultVar) {
		return fmt.Sprintf("meta={'dbtpart': {'grain': '%s'}}", grain)
	}
	if proposal.inputs == nil {
		proposal.inputs = []*timeInput{{name: append(slices.Clone(model.Reach.Vars), "NAME_OF_THE_VAR")[0]}}
	}
	var formats []string
	for _, in := range proposal.inputs {
		formats = append(formats, fmt.Sprintf("'%s': '%s'", in.name, in.guessFormat(proposal.inputs, grain)))
	}
	return fmt.Sprintf("meta={'dbtpart': {'grain': '%s', '%s': {%s}}}", grain, proposal.key, strings.Join(formats, ", "))
}
