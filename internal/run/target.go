package run

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// targetOf returns the target that dbt would use, if the manifest was made for it. It never follows
// the manifest to another, as compile may: that could write to production when the user meant the default.
func targetOf(p *project.Project) (target conn.Target, err error) {
	profile := p.Profile
	if profile == nil {
		return target, errors.New("no profiles.yml with this project's profile was found here, in the project or in ~/.dbt; give --profiles-dir")
	}
	name := cmp.Or(p.Options.Target, profile.Default)
	output := profile.Output(name)
	if output == nil {
		return target, fmt.Errorf("%s: the profile %s has no target %q; give --target", profile.Path, profile.Name, name)
	}
	if mismatch := mismatchOf(p, output); mismatch != "" {
		return target, fmt.Errorf("%s does not fit the target %s: %s; give the right --target, or run `%s`",
			p.Path, name, mismatch, p.Rewriter.ParseCommand(name).Scrubbed())
	}
	if p.Warehouse.Types == nil {
		return target, fmt.Errorf("dbtpart cannot run on the %s adapter; `dbtpart compile` writes the dbt command of each partition to plan.json", p.Adapter)
	}
	return conn.Target{Project: p.Project, Output: output, Connector: adapter.For(p.Adapter).Connector}, nil
}

func mismatchOf(p *project.Project, output *manifest.Output) string {
	if mismatch := p.Rewriter.Mismatch(output); mismatch != "" {
		return mismatch
	}
	if made := p.Rewriter.Target.Name; made != output.Name {
		return "it was made for the target " + made
	}
	database, _ := output.Public("database")
	if database == nil || !p.Warehouse.Profile.OneDatabase {
		return ""
	}
	for _, model := range p.Partitioned {
		if stated := fmt.Sprint(database); p.Selection[model.Node] && !strings.EqualFold(model.Database, stated) {
			return fmt.Sprintf("it puts %s in the database %s, and the target connects to %s", model.Label, model.Database, stated)
		}
	}
	return ""
}

// threadsOf returns how many tasks run at once.
func threadsOf(target conn.Target, asked int) int {
	if asked == 0 {
		threads, _ := target.Output.Public("threads")
		asked = int(conn.Value{Text: fmt.Sprint(threads)}.Int())
	}
	return min(max(asked, 1), MaxThreads)
}

// connect returns a pool on our own driver where that can serve the target, and else on dbt's.
func connect(target conn.Target, options Options) (*conn.Pool, error) {
	driver, whyNot := target.Connector.Direct, target.WhyNotDirect()
	switch {
	case options.Via == Direct && whyNot != "":
		return nil, fmt.Errorf("--via direct: %s; use --via dbt", whyNot)
	case options.Driver != nil:
		driver = options.Driver
	case options.Via == ViaDbt || whyNot != "":
		driver = dbtcli.NewBridge
	}
	return conn.NewPool(target, driver)
}
