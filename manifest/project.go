package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Project is a manifest together with the files around it.
type Project struct {
	*Manifest
	Options Options
	// Dir holds dbt_project.yml. It is "" for a manifest without its project.
	Dir       string
	TargetDir string
	// Flags is the flags block of dbt_project.yml.
	Flags map[string]any
	// Invocation is how dbt was called when it wrote the manifest, or nil.
	Invocation *Invocation
	// CommandVars are the user's --vars, or else the invocation's.
	CommandVars *jinja.Dict
	UserVars    *jinja.Dict // nil when --vars was not given

	Settings  *Settings
	Files     *Files
	Vars      *Vars
	Artifacts Artifacts
	Snippets  *Snippets
	Templated *Templated
	Reaches   *Reaches
	Freshness *Freshness
	Detector  *Detector
	Spelling  *Spelling

	catalog    func() *Catalog
	warehouses warehouse.Lookup
}

// Open finds the project and reads its manifest. It does not check that the
// manifest is fresh: Freshness does.
func Open(options Options, warehouses warehouse.Lookup) (*Project, error) {
	p, err := locate(options, warehouses)
	if err != nil {
		return nil, err
	}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	if err := p.loadManifest(); err != nil {
		return nil, err
	}
	p.Settings.yaml = p.Settings.yaml.asReadBy(p.DbtVersion)
	p.assemble()
	p.Invocation = p.Artifacts.invocationOf(p.Manifest)
	if p.Invocation != nil && p.UserVars == nil {
		p.CommandVars = p.Invocation.Vars
	}
	p.Macros.searchOrders, err = p.Settings.searchOrders()
	return p, err
}

// OpenUnparsed is Open without the manifest: the project has no nodes. If there is no
// project in the current folder or above it, it takes the one below.
func OpenUnparsed(options Options, warehouses warehouse.Lookup) (*Project, error) {
	p, err := locate(options, warehouses)
	if err == nil && p.Dir == "" && options.Manifest == "" {
		p.Dir, err = projectBelow()
		p.Options.ProjectDir = p.Dir
	}
	if err != nil {
		return nil, err
	}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	name, err := p.Settings.text("name", "")
	unknown := warehouses("")
	p.Manifest = &Manifest{Path: options.manifestFile(p.TargetDir), ProjectName: name, Warehouse: unknown, Macros: indexMacros(nil, name, unknown.DispatchPrefixes())}
	p.assemble()
	return p, err
}

// ErrNoProject is the error for work that needs the project's files, where there are none.
var ErrNoProject = errors.New("there is no " + projectFile + " here, above or below; go to a dbt project, or give --project-dir")

// locate returns a project of which only the options and the folder are known.
func locate(options Options, warehouses warehouse.Lookup) (*Project, error) {
	vars, err := options.userVars()
	if err != nil {
		return nil, err
	}
	dir, err := options.findProject()
	if err != nil {
		return nil, err
	}
	return &Project{Options: options, warehouses: warehouses, Dir: dir, UserVars: vars, CommandVars: orEmpty(vars), Snippets: &Snippets{}}, nil
}

func (p *Project) readSettings() (err error) {
	own := noProjectYAML()
	if p.Dir != "" {
		if own, err = readProjectYAML(p.Dir); err != nil {
			return err
		}
	}
	renderer := settingRenderer{p.Snippets, func() *jinja.Dict { return p.CommandVars }}
	p.Settings = &Settings{dir: p.Dir, yaml: own, renderer: renderer}
	p.Flags = p.Settings.flags()
	p.TargetDir, err = p.Settings.targetDir(p.Options.TargetPath)
	return err
}

func (p *Project) loadManifest() (err error) {
	path := p.Options.manifestFile(p.TargetDir)
	p.Manifest, err = Load(path, p.warehouses)
	switch {
	case errors.Is(err, fs.ErrNotExist) && p.Dir == "" && p.Options.Manifest == "":
		return fmt.Errorf("there is no %s here or above, and no %s; go to a dbt project, or give --project-dir or --manifest", projectFile, path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; run `dbt parse` to write it", path)
	case err != nil:
		return err
	}
	name, err := p.Settings.text("name", p.ProjectName)
	if err != nil || name == p.ProjectName || len(p.Nodes) == 0 {
		return err
	}
	if p.Options.Manifest == "" || p.Options.ProjectDir != "" {
		return fmt.Errorf("%s is the manifest of the project %s, but %s is the project %s; run `dbt parse` there",
			path, p.ProjectName, filepath.Join(p.Dir, projectFile), name)
	}
	// The project that we happen to stand in says nothing about this manifest.
	p.Dir = ""
	return p.readSettings()
}

// assemble makes the parts that rest on the manifest and the settings.
func (p *Project) assemble() {
	p.Files = newFiles(p.Manifest, p.Settings)
	p.Vars = &Vars{root: p.ProjectName, yaml: p.Settings.yaml, files: p.Files}
	p.Artifacts = Artifacts{dir: filepath.Dir(p.Path)}
	p.Templated = &Templated{files: p.Files, settings: p.Settings}
	p.Reaches = &Reaches{macros: p.Macros, snippets: p.Snippets, vars: p.Vars, commandVars: p.Settings.renderer.commandVars, templated: p.Templated}
	p.Freshness = &Freshness{manifest: p.Manifest, files: p.Files, settings: p.Settings}
	p.Detector = newDetector(p)
	p.Spelling = &Spelling{project: p}
	p.catalog = sync.OnceValue(p.Artifacts.readCatalog)
}

// Catalog returns catalog.json, which is empty if there is none.
func (p *Project) Catalog() *Catalog { return p.catalog() }

// Overrides reports whether dbt's own macros can reach this one in place of a built-in.
func (p *Project) Overrides(macro *Macro) bool {
	if strings.HasPrefix(macro.Name, "materialization_") && macro.Package != p.ProjectName {
		explicit, isSet := p.Flags["require_explicit_package_overrides_for_builtin_materializations"].(bool)
		return (isSet && !explicit) || (!isSet && !p.DbtVersion.AtLeast(1, 8))
	}
	return macro.Package == p.ProjectName || slices.Contains(p.Macros.searchOrders["dbt"], macro.Package)
}
