package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// OpenState reads the manifest of another version of a project, from a file or
// from the folder that holds it. Borrow must follow.
func OpenState(path string, options Options) (*Project, error) {
	options.Manifest, options.ProjectDir, options.Target = path, "", ""
	if info, err := os.Stat(path); err != nil || (info.IsDir() && !isFile(filepath.Join(path, "manifest.json"))) {
		return nil, fmt.Errorf("--state %s: there is no manifest.json; name one that dbt wrote, or its folder", path)
	}
	return Open(options)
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
		p.Dir, p.settings, p.vars = current.Dir, current.settings, current.vars
		settings, vars, err := readProjectFiles(beside)
		ownVars = err == nil && !sameFolder(beside, current.Dir)
		if ownVars {
			p.settings, p.vars = settings, vars
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, false, err
		}
		flags, _ := Plain(dictAt(p.settings, "flags"))
		p.Flags, _ = flags.(map[string]any)
	}
	// A second checkout seldom has its packages installed.
	packages := map[string]installedPackage{}
	maps.Copy(packages, current.packages())
	maps.Copy(packages, p.packages())
	p.packages = func() map[string]installedPackage { return packages }
	return ownVars, ownFiles, p.readDispatch()
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Unbuilt makes the project what `dbt parse` alone would have left: it forgets the
// compiled SQL and the invocation's ID. The catalog may be nil. It is not safe for concurrent use.
func (p *Project) Unbuilt(catalog func() *Catalog) {
	for _, node := range p.Nodes {
		node.compiledCode = gjson.Result{}
	}
	p.InvocationID = "00000000-0000-0000-0000-000000000000"
	p.catalog = catalog
	if catalog == nil {
		p.catalog = func() *Catalog { return &Catalog{} }
	}
}

// withKeys returns a JSON object with some keys overwritten or added.
func withKeys(object gjson.Result, values map[string]any) (gjson.Result, error) {
	var fields []string
	for key, value := range object.All() {
		if _, overwritten := values[key.Str]; !overwritten {
			fields = append(fields, key.Raw+":"+value.Raw)
		}
	}
	own, err := json.Marshal(values)
	if err != nil || len(values) == 0 {
		return object, err
	}
	return gjson.Parse("{" + strings.Join(append(fields, string(own[1:])), ",")), nil
}

// Reconfigure overwrites keys of a node's config. It is not safe for concurrent use.
func (n *Node) Reconfigure(values map[string]any) (err error) {
	n.Config, err = withKeys(n.Config, values)
	n.Materialized = n.Config.Get("materialized").Str
	return err
}

// Rename moves a node to another table. It is not safe for concurrent use.
func (n *Node) Rename(path [3]string, rendered string) {
	if path == [3]string{n.Database, n.Schema, n.Identifier} {
		return
	}
	names := map[string]any{}
	for key, name := range map[string]string{"database": path[0], "schema": path[1], "alias": path[2], "identifier": path[2], "relation_name": rendered} {
		if n.Field(key).Type == gjson.String {
			names[key] = name
		}
	}
	n.Database, n.Schema, n.Identifier = path[0], path[1], path[2]
	if n.RelationName != "" {
		n.RelationName = rendered
	}
	n.JSON, _ = withKeys(n.JSON, names) // strings always encode
	n.listFields()
}

// dbtFolders maps each setting that names folders which dbt parses to its default.
var dbtFolders = map[string]string{
	"model-paths": "models", "macro-paths": "macros", "snapshot-paths": "snapshots", "test-paths": "tests",
	"analysis-paths": "analyses", "function-paths": "functions", "seed-paths": "seeds", "packages-install-path": "dbt_packages",
}

// realFolder returns a folder's absolute path, without links and with a separator at its end. It need not exist.
func realFolder(folder string) string {
	folder, _ = filepath.Abs(folder)
	if target, err := filepath.EvalSymlinks(folder); err == nil {
		folder = target
	} else if parent := filepath.Dir(folder); parent != folder {
		folder = realFolder(parent) + filepath.Base(folder)
	}
	return strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator)
}

// Parses reports whether a folder is inside or above one that dbt parses.
func (p *Project) Parses(folder string) bool {
	if p.Dir == "" {
		return false
	}
	folder = realFolder(folder)
	for key, usual := range dbtFolders {
		names := []string{usual}
		if listed, _ := p.renderSetting(at(p.settings, key), false); len(listOf(listed)) > 0 {
			names = nil
			for _, name := range listOf(listed) {
				names = append(names, text(name))
			}
		} else if text(listed) != "" {
			names = []string{text(listed)}
		}
		for _, name := range names {
			if !filepath.IsAbs(name) {
				name = filepath.Join(p.Dir, name)
			}
			if parsed := realFolder(name); strings.HasPrefix(folder, parsed) || strings.HasPrefix(parsed, folder) {
				return true
			}
		}
	}
	return false
}
