package manifest

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
)

var declaredFormat = regexp.MustCompile(`(\w+)['"]?\s*:\s*['"]([^'"\n]*\{(?:start|end|last)[:}][^'"\n]*)['"]`)

// DeclaredBindings finds partition vars in the text of the project's files. dbt may need them to parse
// the project, so the manifest cannot be asked. DefaultVar, if nothing sets it, is spelled for grain.
func (d *Detector) DeclaredBindings(grain partition.Grain) (vars, env []Binding) {
	var all strings.Builder
	found := d.project.Settings.sourceFiles()
	for _, file := range slices.Concat(found["models"], found["macros"], []string{projectFile}) {
		if slices.Contains([]string{".sql", ".py", ".yml", ".yaml"}, path.Ext(file)) {
			data, _ := readFile(d.project.Files.Path(d.project.ProjectName, file))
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
	if set, _ := d.project.Vars.Lookup(d.project.ProjectName, DefaultVar); set == nil && at(d.project.UserVars, DefaultVar) == nil && strings.Contains(sources, DefaultVar) {
		vars = append(vars, Binding{DefaultVar, partition.DefaultFormat(grain)})
	}
	return vars, env
}
