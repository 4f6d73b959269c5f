package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Files finds the files of the project and of its installed packages.
type Files struct {
	root     string // the project's name
	dir      string
	packages func() map[string]installedPackage // the project is one of them
}

type installedPackage struct {
	dir  string
	yaml projectYAML
}

func newFiles(m *Manifest, settings *Settings) *Files {
	read := func() map[string]installedPackage { return readPackages(m, settings) }
	return &Files{root: m.ProjectName, dir: settings.dir, packages: sync.OnceValue(read)}
}

func readPackages(m *Manifest, settings *Settings) map[string]installedPackage {
	if settings.dir == "" {
		return nil
	}
	packages := map[string]installedPackage{m.ProjectName: {settings.dir, settings.yaml}}
	home, _ := settings.text("packages-install-path", "dbt_packages")
	if !filepath.IsAbs(home) {
		home = filepath.Join(settings.dir, home)
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		dir := filepath.Join(home, entry.Name())
		// A package that cannot be read counts as not installed, and its vars as unknown.
		own, err := readProjectYAML(dir)
		if name := text(at(own.values, "name")); err == nil && name != m.ProjectName {
			packages[name] = installedPackage{dir, own.asReadBy(m.DbtVersion)}
		}
	}
	return packages
}

// borrowPackages adds those of another checkout that this one has not installed.
func (f *Files) borrowPackages(other *Files) {
	packages := map[string]installedPackage{}
	maps.Copy(packages, other.packages())
	maps.Copy(packages, f.packages())
	f.packages = func() map[string]installedPackage { return packages }
}

// PackageDir returns the folder of a package or of the project, or "" if it is not at hand.
func (f *Files) PackageDir(name string) string {
	if name == f.root {
		return f.dir
	}
	return f.packages()[name].dir
}

// PackageVersion returns the version in a package's dbt_project.yml, or nil if it is not at hand as plain text.
func (f *Files) PackageVersion(name string) jinja.Value {
	if version, ok := at(f.packages()[name].yaml.values, "version").(jinja.Str); ok && !HasJinja(string(version)) {
		return version
	}
	return nil
}

// Path returns the path of a file of a package, as the user would open it.
func (f *Files) Path(packageName, path string) string {
	return filepath.Join(f.PackageDir(packageName), filepath.FromSlash(path))
}

// Relative returns a result of Path as seen from the project's folder, with forward slashes.
func (f *Files) Relative(path string) string {
	if relative, err := filepath.Rel(f.dir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// Errorf returns an error that starts with a node's file and name.
func (f *Files) Errorf(node *Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s: %w", f.Path(node.Package, node.Path), f.LineOf(node, "config("), node.Label, fmt.Errorf(format, args...))
}

// LineOf returns the line of a node's file on which text first stands, or 1.
func (f *Files) LineOf(node *Node, text string) int {
	source, _ := node.RawCode()
	before, _, found := strings.Cut(source, text)
	if !found {
		return 1
	}
	return f.FirstLine(node.Package, node.Path, source) + strings.Count(before, "\n")
}

// FirstLine returns the line of a file on which a node's or macro's source starts.
func (f *Files) FirstLine(packageName, path, source string) int {
	data, _ := readFile(f.Path(packageName, path))
	before, _, found := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), plainText(source))
	if !found {
		return 1
	}
	return 1 + strings.Count(before, "\n")
}

// fileWith returns the file that most likely sets a key of a node's config.
func (f *Files) fileWith(node *Node, key string) string {
	if source, _ := node.RawCode(); strings.Contains(source, key) || node.PatchPath == "" {
		return f.Path(node.Package, node.Path)
	}
	return f.Path(cmp.Or(node.PatchPackage, node.Package), node.PatchPath)
}
