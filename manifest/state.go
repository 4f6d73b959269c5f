package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// OpenState reads the manifest of another version of a project, from a file or
// from the folder that holds it. Borrow must follow.
func OpenState(path string, options Options, warehouses warehouse.Lookup) (*Project, error) {
	options.Manifest, options.ProjectDir, options.Target = path, "", ""
	if info, err := os.Stat(path); err != nil || (info.IsDir() && !isFile(filepath.Join(path, "manifest.json"))) {
		return nil, fmt.Errorf("--state %s: there is no manifest.json; name one that dbt wrote, or its folder", path)
	}
	return Open(options, warehouses)
}

// Borrow gives a state the files of the current project that it came without.
// It reports which it has of its own: its vars, and the whole of its sources.
func (p *Project) Borrow(current *Project) (ownVars, ownFiles bool, err error) {
	switch {
	case p.ProjectName != current.ProjectName:
		return false, false, fmt.Errorf("%s is the manifest of the project %s, not of %s; name another with --state", p.Path, p.ProjectName, current.ProjectName)
	case p.Adapter != current.Adapter:
		return false, false, fmt.Errorf("%s is for %s, and %s is for %s; run `dbt parse` with a %s target, and name it with --target",
			p.Path, p.Adapter, current.Path, current.Adapter, p.Adapter)
	}
	beside := filepath.Dir(p.Path)
	ownFiles = p.Dir != "" && sameFolder(p.Dir, filepath.Join(beside, "..")) && !sameFolder(p.Dir, current.Dir)
	ownVars = ownFiles
	if !ownFiles {
		own, err := readProjectYAML(beside)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, false, err
		}
		ownVars = err == nil && !sameFolder(beside, current.Dir)
		if !ownVars {
			own = current.Settings.yaml
		}
		p.Dir = current.Dir
		p.Settings = &Settings{dir: p.Dir, yaml: own, renderer: p.Settings.renderer}
		p.Flags = p.Settings.flags()
		p.assemble()
	}
	// A second checkout seldom has its packages installed.
	p.Files.borrowPackages(current.Files)
	p.Macros.searchOrders, err = p.Settings.searchOrders()
	return ownVars, ownFiles, err
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
