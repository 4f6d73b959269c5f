package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// OpenUnparsed is Open without the manifest: the project has no nodes. If there is no
// project in the current folder or above it, it takes the one below.
func OpenUnparsed(options Options) (*Project, error) {
	p := &Project{Options: options, settings: jinja.NewDict(), vars: jinja.NewDict(), CommandVars: jinja.NewDict()}
	p.packages = sync.OnceValue(p.readPackages)
	err := cmp.Or(p.parseUserVars(), p.locate())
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
	name, err := p.setting("name", "")
	p.Manifest = &Manifest{Path: p.manifestFile(), ProjectName: name, Macros: indexMacros(nil, name, "")}
	return p, err
}

// projectBelow returns the folder of the only project under the current one, or "".
func projectBelow() (string, error) {
	const maxDepth = 4
	var found []string
	_ = filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(dir); {
		case err != nil || !entry.IsDir() || dir == ".":
			return nil //nolint:nilerr // a folder that cannot be read holds no project of the user's
		case name[0] == '.' || slices.Contains([]string{"node_modules", "site-packages", "dbt_packages"}, name):
		case isFile(filepath.Join(dir, "manifest.json")): // a state, which may have a copy of the project file
		case isFile(filepath.Join(dir, projectFile)):
			found = append(found, dir)
		case strings.Count(dir, string(filepath.Separator)) < maxDepth-1:
			return nil
		}
		return fs.SkipDir
	})
	if len(found) > 1 {
		return "", fmt.Errorf("there are several dbt projects here (%s); name one with --project-dir", strings.Join(found, ", "))
	}
	return strings.Join(found, ""), nil
}

// ErrNoProject is the error for work that needs the project's files, where there are none.
var ErrNoProject = errors.New("there is no " + projectFile + " here, above or below; go to a dbt project, or give --project-dir")

// KnowsItsYAML reports whether StaleFiles can tell that a YAML file has changed.
func (p *Project) KnowsItsYAML() bool {
	return !p.DbtVersion.AtLeast(2) && isFile(filepath.Join(filepath.Dir(p.Path), "partial_parse.msgpack"))
}

var declaredFormat = regexp.MustCompile(`(\w+)['"]?\s*:\s*['"]([^'"\n]*\{(?:start|end|last)[:}][^'"\n]*)['"]`)

// DeclaredBindings finds partition vars in the text of the project's files. dbt may need them to parse
// the project, so the manifest cannot be asked. DefaultVar, if nothing sets it, is spelled for grain.
func (p *Project) DeclaredBindings(grain partition.Grain) (vars, env []Binding) {
	var all strings.Builder
	found := p.sourceFiles()
	for _, file := range slices.Concat(found["models"], found["macros"], []string{projectFile}) {
		if slices.Contains([]string{".sql", ".py", ".yml", ".yaml"}, path.Ext(file)) {
			data, _ := readFile(p.File(p.ProjectName, file))
			all.Write(data)
			all.WriteByte('\n')
		}
	}
	sources := all.String()
	for line := range strings.Lines(sources) {
		if !strings.Contains(line, "{start") && !strings.Contains(line, "{end") && !strings.Contains(line, "{last") {
			continue
		}
		for _, match := range declaredFormat.FindAllStringSubmatch(line, -1) {
			switch format, err := partition.ParseFormat(match[2], partition.Hour); {
			case err != nil:
			case strings.Contains(sources, "env_var('"+match[1]+"'") || strings.Contains(sources, `env_var("`+match[1]+`"`):
				env = append(env, Binding{match[1], format})
			default:
				vars = append(vars, Binding{match[1], format})
			}
		}
	}
	if set, _ := p.Var(p.ProjectName, DefaultVar); set == nil && at(p.UserVars, DefaultVar) == nil && strings.Contains(sources, DefaultVar) {
		vars = append(vars, Binding{DefaultVar, partition.DefaultFormat(grain)})
	}
	return vars, env
}
