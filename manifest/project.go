package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

const projectFile = "dbt_project.yml"

// Options say where a project is and how dbt would be called on it. Each may be empty.
type Options struct {
	ProjectDir, ProfilesDir string
	Profile, Target         string
	TargetPath              string
	Manifest                string
	Vars                    string // YAML, as dbt's --vars takes it
}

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

	settings *jinja.Dict
	vars     *jinja.Dict
	dispatch map[string][]string

	packages     func() map[string]installedPackage
	catalog      func() *Catalog
	shared       func() []gjson.Result
	yamlFiles    sync.Map
	viewReaches  sync.Map
	snippets     sync.Map
	snippetCount atomic.Int64
}

type installedPackage struct {
	dir            string
	settings, vars *jinja.Dict
}

// Open finds the project and reads its manifest. It does not check that the
// manifest is fresh: StaleFiles does.
func Open(options Options) (*Project, error) {
	p := &Project{Options: options, settings: jinja.NewDict(), vars: jinja.NewDict(), CommandVars: jinja.NewDict()}
	p.packages = sync.OnceValue(p.readPackages)
	p.catalog = sync.OnceValue(p.readCatalog)
	p.shared = sync.OnceValue(p.sharedBlocks)
	if err := cmp.Or(p.parseUserVars(), p.locate()); err != nil {
		return nil, err
	}
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	if err := p.loadManifest(); err != nil {
		return nil, err
	}
	p.vars = p.varsInEffect(p.settings, p.vars)
	p.Invocation = p.readInvocation()
	if p.Invocation != nil && p.UserVars == nil {
		p.CommandVars = p.Invocation.Vars
	}
	return p, p.readDispatch()
}

func (p *Project) parseUserVars() error {
	if p.Options.Vars == "" {
		return nil
	}
	value, err := ParseYAML([]byte(p.Options.Vars))
	vars, ok := value.(*jinja.Dict)
	if !ok {
		return fmt.Errorf("--vars: %w; write it as '{name: value}', with a space after each colon",
			cmp.Or(err, errors.New("it is not a YAML dictionary")))
	}
	p.UserVars, p.CommandVars = vars, vars
	return nil
}

func (p *Project) locate() error {
	if dir := p.Options.ProjectDir; dir != "" {
		if !isFile(filepath.Join(dir, projectFile)) {
			return fmt.Errorf("%s has no %s; point --project-dir at the root of a dbt project", dir, projectFile)
		}
		p.Dir = filepath.Clean(dir)
		return nil
	}
	if p.Options.Manifest != "" {
		if beside := filepath.Join(filepath.Dir(p.manifestFile()), ".."); isFile(filepath.Join(beside, projectFile)) {
			p.Dir = beside
			return nil
		}
	}
	absolute, err := os.Getwd()
	for dir := "."; err == nil; dir = filepath.Join(dir, "..") {
		if isFile(filepath.Join(dir, projectFile)) {
			p.Dir = dir
			break
		}
		parent := filepath.Dir(absolute)
		if parent == absolute {
			break
		}
		absolute = parent
	}
	return err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (p *Project) readSettings() (err error) {
	if p.Dir != "" {
		if p.settings, p.vars, err = readProjectFiles(p.Dir); err != nil {
			return err
		}
	}
	flags, _ := Plain(dictAt(p.settings, "flags"))
	p.Flags, _ = flags.(map[string]any)
	p.TargetDir = p.Options.TargetPath
	if p.TargetDir == "" {
		if p.TargetDir, err = p.setting("target-path", "target"); err != nil {
			return err
		}
	}
	if !filepath.IsAbs(p.TargetDir) {
		p.TargetDir = filepath.Join(p.Dir, p.TargetDir)
	}
	return nil
}

func readProjectFiles(dir string) (settings, vars *jinja.Dict, err error) {
	if settings, err = readYAML(filepath.Join(dir, projectFile)); err != nil {
		return nil, nil, err
	}
	varsFile, err := readYAML(filepath.Join(dir, "vars.yml"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	// dbt refuses vars in both files.
	vars = dictAt(settings, "vars")
	if vars.Len() == 0 {
		vars = dictAt(varsFile, "vars")
	}
	return settings, vars, nil
}

// varsInEffect leaves out those of vars.yml where dbt is too old to read it.
func (p *Project) varsInEffect(settings, vars *jinja.Dict) *jinja.Dict {
	if p.DbtVersion.AtLeast(1, 12) {
		return vars
	}
	return dictAt(settings, "vars")
}

// setting returns a top-level text of dbt_project.yml, rendered.
func (p *Project) setting(key, absent string) (string, error) {
	value, err := p.renderSetting(at(p.settings, key), false)
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w", filepath.Join(p.Dir, projectFile), key, err)
	}
	return cmp.Or(text(value), absent), nil
}

func (p *Project) manifestFile() string {
	path := cmp.Or(p.Options.Manifest, p.TargetDir)
	if info, err := os.Stat(path); p.Options.Manifest == "" || (err == nil && info.IsDir()) {
		return filepath.Join(path, "manifest.json")
	}
	return path
}

func (p *Project) loadManifest() (err error) {
	path := p.manifestFile()
	p.Manifest, err = Load(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && p.Dir == "" && p.Options.Manifest == "":
		return fmt.Errorf("there is no %s here or above, and no %s; go to a dbt project, or give --project-dir or --manifest", projectFile, path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; run `dbt parse` to write it", path)
	case err != nil:
		return err
	}
	name, err := p.setting("name", p.ProjectName)
	if err != nil || name == p.ProjectName || len(p.Nodes) == 0 {
		return err
	}
	if p.Options.Manifest == "" || p.Options.ProjectDir != "" {
		return fmt.Errorf("%s is the manifest of the project %s, but %s is the project %s; run `dbt parse` there",
			path, p.ProjectName, filepath.Join(p.Dir, projectFile), name)
	}
	// The project that we happen to stand in says nothing about this manifest.
	p.Dir = ""
	p.settings, p.vars = jinja.NewDict(), jinja.NewDict()
	return p.readSettings()
}

func (p *Project) readDispatch() error {
	entries, err := p.renderSetting(at(p.settings, "dispatch"), false)
	if err != nil {
		return fmt.Errorf("%s: dispatch: %w", filepath.Join(p.Dir, projectFile), err)
	}
	p.dispatch = map[string][]string{}
	for _, entry := range listOf(entries) {
		if namespace := text(at(entry, "macro_namespace")); p.dispatch[namespace] == nil {
			for _, name := range listOf(at(entry, "search_order")) {
				p.dispatch[namespace] = append(p.dispatch[namespace], text(name))
			}
		}
	}
	return nil
}

func (p *Project) readPackages() map[string]installedPackage {
	if p.Dir == "" {
		return nil
	}
	packages := map[string]installedPackage{p.ProjectName: {p.Dir, p.settings, p.vars}}
	home, _ := p.setting("packages-install-path", "dbt_packages")
	if !filepath.IsAbs(home) {
		home = filepath.Join(p.Dir, home)
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		dir := filepath.Join(home, entry.Name())
		// A package that cannot be read counts as not installed, and its vars as unknown.
		if settings, vars, err := readProjectFiles(dir); err == nil && text(at(settings, "name")) != p.ProjectName {
			packages[text(at(settings, "name"))] = installedPackage{dir, settings, p.varsInEffect(settings, vars)}
		}
	}
	return packages
}

// PackageDir returns the folder of a package or of the project, or "" if it is not at hand.
func (p *Project) PackageDir(name string) string {
	if name == p.ProjectName {
		return p.Dir
	}
	return p.packages()[name].dir
}

// PackageVersion returns the version in a package's dbt_project.yml, or nil if it is not at hand as plain text.
func (p *Project) PackageVersion(name string) jinja.Value {
	if version, ok := at(p.packages()[name].settings, "version").(jinja.Str); ok && !HasJinja(string(version)) {
		return version
	}
	return nil
}

// Var returns what the project's files set a var to for a node of the given
// package, or nil. Known is false when a file that could set it is not at hand.
func (p *Project) Var(nodePackage, name string) (value jinja.Value, known bool) {
	if value := cmp.Or(at(p.vars, nodePackage, name), at(p.vars, name)); value != nil {
		return value, true
	}
	if nodePackage == p.ProjectName {
		return nil, p.Dir != ""
	}
	own, installed := p.packages()[nodePackage]
	return cmp.Or(at(own.vars, nodePackage, name), at(own.vars, name)), installed
}

// File returns the path of a file of a package, as the user would open it.
func (p *Project) File(packageName, path string) string {
	return filepath.Join(p.PackageDir(packageName), filepath.FromSlash(path))
}

// Relative returns a path from File as seen from the project's folder, with forward slashes.
func (p *Project) Relative(path string) string {
	if relative, err := filepath.Rel(p.Dir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// HasVarsFile reports whether the vars come from vars.yml, and so also apply within dbt_project.yml.
func (p *Project) HasVarsFile() bool {
	return p.vars.Len() > 0 && dictAt(p.settings, "vars").Len() == 0
}
