package dbtcontext

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// classes are an adapter's Python classes, in the release that wrote the manifest.
type classes struct {
	warehouse.Classes
	typeLabels map[string]string
}

var (
	commonTargetKeys = strings.Fields("name target_name profile_name threads database schema")
	baseTypeLabels   = map[string]string{"STRING": "TEXT"}
	// dbt 1.5 and 1.6 also put some types in upper case.
	olderTypeLabels = map[string]string{"STRING": "TEXT", "TIMESTAMP": "TIMESTAMP", "FLOAT": "FLOAT", "INTEGER": "INT", "BOOLEAN": "BOOLEAN"}
)

// classesOf returns nil for an adapter that we do not reproduce.
func classesOf(project *manifest.Project) *classes {
	if project.Warehouse.Classes == nil {
		return nil
	}
	c := &classes{Classes: *project.Warehouse.Classes}
	c.TargetKeys = slices.Concat(commonTargetKeys, c.TargetKeys)
	own, base := c.Columns.TypeLabels, baseTypeLabels
	if !project.DbtVersion.AtLeast(1, 7) {
		own, base = c.Columns.OlderTypeLabels, olderTypeLabels
	}
	c.typeLabels = own
	if own == nil {
		c.typeLabels = base
	}
	if c.PlainBoundsBefore111 && !hasAdapter111(project) {
		c.Filter.Bound = ""
	}
	if project.DbtVersion.AtLeast(2) {
		c.AliasesFilter = false
		c.Filter.Layout = cmp.Or(c.FusionLayout, "2006-01-02T15:04:05-07:00")
	}
	return c
}

// hasAdapter111 tells whether the adapter is 1.11 or later. A manifest does
// not record that, but 1.11 is also the first with macros for functions.
func hasAdapter111(project *manifest.Project) bool {
	if project.DbtVersion.AtLeast(2) || project.Macros.Package("dbt")["materialization_incremental_"+project.Adapter] == nil {
		return project.DbtVersion.AtLeast(1, 11)
	}
	return slices.ContainsFunc(project.Macros.All, func(macro *manifest.Macro) bool {
		return macro.Package == "dbt_"+project.Adapter && strings.Contains(macro.Path, "/functions/")
	})
}
