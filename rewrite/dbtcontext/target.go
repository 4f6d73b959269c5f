package dbtcontext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
)

// Target is as much of dbt's `target` as is known.
type Target struct {
	Name   string
	Output *manifest.Output // nil without a profile that fits the manifest
	// Database and Schema are what the manifest implies, for want of an Output.
	Database, Schema string
}

var targetAliases = map[string]string{"dbname": "database", "project": "database", "catalog": "database", "dataset": "schema"}

// publicKeys cannot hold a credential. A path can, and is checked.
var publicKeys = strings.Fields(`database schema threads user role warehouse account host port location
	execution_project method query_tag http_path path external_root region cluster_id priority`)

func (c *context) targetValue(key string) (jinja.Value, error) {
	if key == "type" {
		return jinja.Str(c.Project.Adapter), nil
	}
	if !slices.Contains(c.classes.TargetKeys, key) {
		return nil, nil
	}
	c.trace.Target = true
	target, setting := c.target, cmp.Or(targetAliases[key], key)
	known := map[string]string{"name": target.Name, "target_name": target.Name, "database": target.Database, "schema": target.Schema}
	if target.Output != nil {
		known["profile_name"] = target.Output.Profile.Name
	}
	if known[setting] != "" {
		return jinja.Str(known[setting]), nil
	}
	if target.Output == nil {
		next := "give --profiles-dir and --target"
		if setting == "name" {
			next = "give --target"
		}
		return nil, &MissingInput{fmt.Sprintf("it reads target.%s, and no target in profiles.yml was found to match the manifest; %s", key, next)}
	}
	var value jinja.Value
	if slices.Contains(publicKeys, setting) {
		var err error
		if value, err = target.Output.Public(setting); err != nil {
			return nil, &MissingInput{fmt.Sprintf("it reads target.%s: %v", key, err)}
		}
	}
	if text, _ := jinja.AsString(value); value == nil || (setting == "path" && strings.ContainsAny(text, "?@=")) {
		return nil, &MissingInput{fmt.Sprintf("it reads target.%s, which may be a secret or is left to the adapter", key)}
	}
	return value, nil
}
