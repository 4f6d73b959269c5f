// Package project opens a dbt project, and gives the SQL of its models and tests.
// Every command goes through it.
package project

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/tree"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Options say which project to open, and which of its models to take.
type Options struct {
	manifest.Options
	Select, Exclude []string
	// Now is the one clock of the call.
	Now time.Time
}

// Project is a dbt project that is ready to be compiled.
type Project struct {
	*manifest.Project
	Profile   *manifest.Profile // nil when there is none
	Rewriter  *rewrite.Rewriter
	Writer    *render.Writer
	Selectors manifest.Selectors // those of --select
	Selection manifest.Selection
	// Partitioned holds every partitioned model, selected or not.
	Partitioned []*manifest.Partitioned
	Now         time.Time

	options     Options
	excluded    manifest.Selectors
	folders     map[*manifest.Node]string
	customWrite *manifest.Macro // a macro of the project's that changes how dbt writes
	columns     sync.Map        // a table's name to its columns, as its model's SQL gives them
	testing     testSettings
	graph       *lineage.Graph
}

// Open reads a project, and refuses a manifest that is stale.
func Open(options Options) (*Project, error) {
	source, err := manifest.Open(options.Options, adapter.Spec)
	if err != nil {
		return nil, err
	}
	stale := make(chan []string, 1)
	go func() { stale <- source.Freshness.StaleFiles() }()

	p := &Project{Project: source, Partitioned: source.Detector.Partitioned(), Now: options.Now, options: options}
	if p.Profile, err = source.ReadProfile(); err != nil {
		return nil, err
	}
	if p.Rewriter, err = rewrite.New(source, p.Profile, p.Partitioned, rewrite.Settings{Now: options.Now, Getenv: os.LookupEnv}); err != nil {
		return nil, err
	}
	if changes := <-stale; len(changes) > 0 {
		return nil, &manifest.StaleError{Manifest: source.Path, Changes: changes, Command: p.Rewriter.ParseCommand(p.Rewriter.Target.Name).String()}
	}
	p.Selectors, p.excluded = manifest.ParseSelectors(options.Select...), manifest.ParseSelectors(options.Exclude...)
	if p.Selection, err = source.Select(p.Selectors, p.excluded); err != nil {
		return nil, err
	}
	p.index()
	return p, nil
}

// index names each model's folder, and looks for a macro that changes how dbt writes.
func (p *Project) index() {
	source := p.Project
	p.Writer = adapter.For(source.Adapter).Writer
	p.graph = lineage.NewGraph(p.Rewriter, p.Partitioned, p.storedColumns)
	p.folders = map[*manifest.Node]string{}
	var names tree.Names
	for _, model := range p.Partitioned {
		p.folders[model.Node] = names.For(model.Label)
		if model.Err == nil && model.Keep.Count > 0 {
			model.KeptFrom = model.Back(p.Now, model.Keep)
		}
	}
	for _, macro := range source.Macros.All {
		if !macro.BuiltIn && p.Writer.OverridesWrite(macro.Name) && source.Overrides(macro) {
			p.customWrite = macro
		}
	}
}

// Selected returns the selected partitioned models, prepared. The error lists
// those that cannot be compiled as they are declared; they are returned too.
func (p *Project) Selected() ([]*Model, error) {
	var models []*Model
	var problems []error
	for _, partitioned := range p.Partitioned {
		if p.Selection[partitioned.Node] {
			models = append(models, &Model{Node: partitioned.Node, Partitioned: partitioned, Folder: p.folders[partitioned.Node], project: p})
			problems = append(problems, partitioned.Err)
		}
	}
	if len(models) == 0 && (p.HasSelectors() || p.excluded != nil) {
		return nil, p.nothingPartitioned()
	}
	_ = parallel.For(len(models), func(i int) error {
		if model := models[i]; model.Partitioned.Err == nil {
			model.sql = p.Rewriter.Prepare(model.Partitioned)
			model.Order, model.OrderReason = p.orderOf(model.Partitioned)
		}
		return nil
	})
	return models, errors.Join(problems...)
}

func (p *Project) nothingPartitioned() error {
	const how = "a partitioned model is a microbatch, reads var('target_partition'), or has meta.dbtpart"
	i := slices.IndexFunc(p.Nodes, func(node *manifest.Node) bool { return node.Kind == "model" && p.Selection[node] })
	if p.HasSelectors() && i >= 0 {
		return fmt.Errorf("the selection holds no partitioned model (%s is not one); %s", p.Nodes[i].Label, how)
	}
	return errors.New("the selection holds no partitioned model; " + how)
}

// Reopen opens the project again, with changed options.
func (p *Project) Reopen(change func(*Options)) (*Project, error) {
	options := p.options
	change(&options)
	return Open(options)
}

// FromState prepares every model of a manifest that is taken as it is, however stale.
func FromState(source *manifest.Project, profile *manifest.Profile, now time.Time) (p *Project, err error) {
	p = &Project{Project: source, Profile: profile, Partitioned: source.Detector.Partitioned(), Now: now}
	if p.Rewriter, err = rewrite.New(source, profile, p.Partitioned, rewrite.Settings{Now: now, Getenv: os.LookupEnv}); err != nil {
		return nil, err
	}
	p.Selection, err = source.Select(nil, nil)
	p.index()
	return p, err
}

// HasSelectors reports whether --select narrowed the project.
func (p *Project) HasSelectors() bool { return p.Selectors != nil }

// Excludes reports whether --exclude names a node.
func (p *Project) Excludes(node *manifest.Node) bool {
	if p.excluded == nil {
		return false
	}
	excluded, _ := p.Select(p.excluded, nil) // Open has already checked them
	return excluded[node]
}

// IsPartitioned reports whether a node is a partitioned model, selected or not.
func (p *Project) IsPartitioned(node *manifest.Node) bool {
	_, partitioned := p.folders[node]
	return partitioned
}

// Unpartitioned returns the model of a node that is built whole, for the sake of partitioned ones.
func (p *Project) Unpartitioned(node *manifest.Node) *Model {
	return &Model{Node: node, Role: partition.RebuiltOnce, Order: partition.OneAtATime, project: p}
}

// WithRewriter returns a project of the same selection, for a manifest that was changed in memory.
func (p *Project) WithRewriter(rewriter *rewrite.Rewriter, partitioned []*manifest.Partitioned, now time.Time) *Project {
	changed := &Project{
		Project: p.Project, Profile: p.Profile, Rewriter: rewriter,
		Selectors: p.Selectors, Selection: p.Selection, Partitioned: partitioned, Now: now, options: p.options,
	}
	changed.options.Exclude = nil // it has had its say in Selection, and may name what a state lacks
	changed.index()
	return changed
}
