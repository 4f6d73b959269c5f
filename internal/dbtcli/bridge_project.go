package dbtcli

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/manifest"
)

//go:embed bridge.sql
var bridgeMacros string

var adapterName = regexp.MustCompile(`^\w+$`)

// writeBridgeProject fills dir with a project of that many seeds, and returns the arguments that run it.
func writeBridgeProject(dir string, o conn.Target, seeds, threads int) ([]string, error) {
	settings, err := bridgeSettings(o)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"dbt_project.yml": settings, "macros/bridge.sql": []byte(bridgeMacros + "\n" + o.Connector.Bridge.Macros)}
	if adapter := o.Output.Adapter(); adapterName.MatchString(adapter) { // an adapter's own outranks any default
		files["macros/adapter.sql"] = fmt.Appendf(nil,
			"{%% materialization seed, adapter='%s' %%}{%% do dbtpart_serve() %%}{%% endmaterialization %%}\n", adapter)
	}
	for i := range seeds {
		files["seeds/dbtpart_"+strconv.Itoa(i)+".csv"] = request{}.encode()
	}
	profilesDir := Dbt{o}.profilesDir()
	var output map[string]any
	if standIn := o.Connector.Bridge.StandIn; o.ReadOnly && standIn != nil {
		output = standIn(o, dir)
	}
	if output != nil {
		profilesDir = dir
		files["profiles.yml"], _ = json.Marshal(map[string]any{o.Output.Profile.Name: map[string]any{
			"target": o.Output.Name, "outputs": map[string]any{o.Output.Name: output},
		}})
	}
	err = errors.Join(os.Mkdir(filepath.Join(dir, "macros"), 0o700), os.Mkdir(filepath.Join(dir, "seeds"), 0o700))
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	args := append([]string{
		"seed", "--profile", o.Output.Profile.Name, "--target", o.Output.Name, "--threads", strconv.Itoa(threads),
		"--log-level", "info", "--log-level-file", "none", "--no-quiet", "--no-fail-fast", "--no-populate-cache",
		"--no-partial-parse", "--no-write-json", "--no-send-anonymous-usage-stats",
	}, pathFlags(dir, profilesDir, filepath.Join(dir, "target"))...)
	if vars := o.Project.CommandVars; vars != nil && vars.Len() > 0 { // profiles.yml may read them
		plain, unreadable := manifest.Plain(vars)
		text, _ := json.Marshal(plain)
		args, err = append(args, "--vars", string(text)), errors.Join(err, unreadable)
	}
	return args, err
}

// bridgeSettings returns dbt_project.yml. The user's flags are kept, since some steer the adapter.
func bridgeSettings(o conn.Target) ([]byte, error) {
	settings := map[string]any{
		"name": "dbtpart", "version": "1.0.0", "config-version": 2, "profile": o.Output.Profile.Name,
		// Naming a type stops agate from guessing one. This one also fails any dbt that ignores
		// the materialization, before it loads a seed into the warehouse.
		"seeds": map[string]any{"+column_types": map[string]any{requestColumn: ") not a table ("}},
	}
	flags := maps.Clone(o.Project.Flags)
	for _, flag := range []string{"warn_error", "warn_error_options", "debug"} {
		delete(flags, flag)
	}
	if len(flags) > 0 {
		settings["flags"] = flags
	}
	quoting, err := o.Project.Settings.Block("quoting")
	if err != nil {
		return nil, fmt.Errorf("quoting in dbt_project.yml: %w", err)
	}
	if quoting != nil {
		settings["quoting"] = quoting
	}
	return json.Marshal(settings)
}
