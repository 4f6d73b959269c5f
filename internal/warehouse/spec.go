// Package warehouse describes a warehouse as plain data, and writes the SQL for
// its names, times and windows. It does no I/O, and knows no warehouse by name.
package warehouse

import "github.com/dbtpart/dbtpart/internal/sqltext"

// Spec is what dbtpart knows of one dbt adapter and its warehouse. It is only read.
type Spec struct {
	// Name is the adapter's type, as in profiles.yml, and Title is the product's name.
	Name, Title string
	// Parent is the adapter whose macros this one inherits, or "".
	Parent string
	sqltext.Dialect

	Profile Profile
	// Classes is nil where dbt must evaluate every model.
	Classes *Classes
	// Types is nil where dbtpart neither scopes tests nor runs.
	Types *Types
	// Values is set wherever Types is.
	Values *Values
	Writes Writes
}

// Lookup returns the Spec of an adapter type. It is never nil.
type Lookup func(name string) *Spec

// Unknown returns the Spec of an adapter that dbtpart has no folder for. All its SQL is left to dbt.
func Unknown(name string) *Spec {
	return &Spec{Name: name, Title: name, Writes: Writes{
		Strategies:   []Strategy{AppendStrategy, DeleteInsertStrategy, MergeStrategy, ReplaceWhereStrategy},
		KeyedDefault: "default", KeylessDefault: "default",
	}}
}

// DispatchPrefixes returns the prefixes that adapter.dispatch tries, in order.
func (s *Spec) DispatchPrefixes() []string {
	if s.Parent == "" {
		return []string{s.Name, "default"}
	}
	return []string{s.Name, s.Parent, "default"}
}

// Profile says what the adapter makes of a target's settings that are left out.
type Profile struct {
	Defaults map[string]string
	// DefaultsToNone are the settings that are then None.
	DefaultsToNone []string
	// DefaultsToSetting maps a setting to the one whose value it then takes.
	DefaultsToSetting map[string]string
	// DatabaseOfPath, if set, gives the database's name from the setting path.
	DatabaseOfPath func(path string) string
	// OneDatabase is set where a session cannot reach another database than its own.
	OneDatabase bool
}
