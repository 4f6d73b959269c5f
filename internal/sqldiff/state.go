package sqldiff

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Options say what to compare.
type Options struct {
	// Range holds the partitions. One without bounds stands for the probes.
	Range partition.Range
	// AsTarget, if set, is what Jinja reads as target.name on both sides.
	AsTarget string
	// Patch asks for Report.Patch.
	Patch bool
}

// AgainstState compares a project with another manifest of it, both as the
// project's own target would run them. It uses up both.
func AgainstState(opened *project.Project, state *manifest.Project, options Options) (*Report, error) {
	ownVars, ownFiles, err := state.Borrow(opened.Project)
	if err != nil {
		return nil, err
	}
	earlier, err := project.FromState(state, opened.Profile, opened.Now)
	if err != nil {
		return nil, err
	}
	var evidence varEvidence
	if !ownVars {
		evidence = examineVars(earlier)
	}
	catalog := opened.Catalog()
	view := viewpoint{
		Target: opened.Rewriter.Target, Settings: rewrite.Settings{Now: fixedNow, Getenv: os.LookupEnv},
		Vars: sharedVars(opened, earlier), Catalog: func() *manifest.Catalog { return catalog }, Names: tableNames(opened),
	}
	view.Target.Name = cmp.Or(options.AsTarget, view.Target.Name)

	selfCheckFailed := failedSelfChecks(opened)
	var before, after *side
	var group errgroup.Group
	group.Go(func() (err error) { before, err = newSide(earlier, view, options.Range); return err })
	group.Go(func() (err error) { after, err = newSide(opened, view, options.Range); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	after.selfCheckFailed = selfCheckFailed

	var mutex sync.Mutex
	var refactored []string
	patches := map[string]string{}
	load := func(id string) (pair, error) { return pair{id, before.capture(id), after.capture(id)}, nil }
	report, err := compareAll(after, slices.Collect(maps.Keys(before.models)), load, func(p pair, change *ModelChange) {
		var patch string
		if options.Patch {
			patch = patchOf(p.before.tree(), p.after.tree())
		}
		if drift, found := evidence.drifts[p.id]; found && p.after != nil {
			change.Changes = append(change.Changes, drift)
		}
		mutex.Lock()
		defer mutex.Unlock()
		patches[p.id] = patch
		if change.Status == Changed && len(change.Facts)+len(change.Changes) == 0 && p.before.source.text != p.after.source.text {
			refactored = append(refactored, change.Name)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(patches)) {
		report.patch += patches[id]
	}
	slices.Sort(refactored)
	if len(refactored) > 0 {
		report.Notes = append(report.Notes, "The source of "+someOf(refactored)+" changed, and the SQL of the partitions that were tried did not.")
	}
	report.Notes = append(report.Notes, evidence.notes(after)...)
	if !ownFiles {
		report.Notes = append(report.Notes, borrowedYAML(after)...)
	}
	return report, nil
}

// sharedVars are the user's, or else those of dbt's last call that hide no default of the project's.
// Where they do not spell the default partition var, the state's may.
func sharedVars(project, state *project.Project) *jinja.Dict {
	vars := jinja.NewDict()
	for key, value := range project.CommandVars.All() {
		name, _ := jinja.AsString(key)
		if own, _ := project.Vars.Lookup(project.ProjectName, name); own == nil || project.UserVars != nil {
			vars.SetStr(name, value)
		}
	}
	for _, invocation := range []*manifest.Invocation{project.Invocation, state.Invocation} {
		if _, isSet := vars.GetStr(manifest.DefaultVar); isSet || invocation == nil {
			continue
		}
		if value, ok := invocation.Vars.GetStr(manifest.DefaultVar); ok {
			vars.SetStr(manifest.DefaultVar, value)
		}
	}
	return vars
}

// tree returns a model's files by path, as compile writes them.
func (m *model) tree() map[string]string {
	files := map[string]string{}
	if m != nil {
		for _, f := range m.files {
			if !strings.HasPrefix(f.path, sourceFolder) {
				files[f.path] = f.text
			}
		}
	}
	return files
}

// borrowedYAML names the models with a config that the state was given from today's YAML.
func borrowedYAML(current *side) []string {
	var names []string
	for _, m := range current.models {
		if slices.ContainsFunc(current.Templated.Configs(m.Node), func(config manifest.TemplatedConfig) bool { return config.InSchema }) {
			names = append(names, m.Label)
		}
	}
	slices.Sort(names)
	if len(names) == 0 {
		return nil
	}
	return []string{"The YAML of " + someOf(names) + " sets a config with Jinja, which a manifest does not keep, so a change to that Jinja may not show. " +
		"Give --state the target folder of a whole checkout, or use --snapshot."}
}

// someOf lists the first few names.
func someOf(names []string) string {
	const listed = 10
	if len(names) <= listed {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:listed], ", ") + " and " + count(len(names)-listed, "other")
}
