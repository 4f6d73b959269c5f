package manifest

import (
	"path/filepath"

	"github.com/tidwall/gjson"
)

// MacroFolder returns the first of the project's macro-paths, relative to the project.
func (p *Project) MacroFolder() string {
	listed, _ := p.renderSetting(at(p.settings, "macro-paths"), false)
	if folders := listOf(listed); len(folders) > 0 {
		return filepath.FromSlash(slashed(text(folders[0])))
	}
	return "macros"
}

// RunResults returns run_results.json, whichever call of dbt wrote it. It is empty if there is none.
func (p *Project) RunResults() gjson.Result { return p.neighbour("run_results.json") }
