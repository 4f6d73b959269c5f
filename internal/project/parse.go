package project

import (
	"cmp"
	"errors"
	"os"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Parser has dbt run a parse command on a project. Output is nil where no profile was found.
type Parser func(project *manifest.Project, output *manifest.Output, command rewrite.Command) error

// OpenFresh is Open, but has dbt parse the project first unless the manifest is known to be fresh.
func OpenFresh(options Options, parse Parser) (*Project, error) {
	if options.Manifest != "" {
		return nil, errors.New("--parse writes the project's own manifest; give --target-path in place of --manifest")
	}
	if p, err := Open(options); err == nil && p.Dir != "" && p.Freshness.KnowsItsYAML() {
		return p, nil
	}
	// The target is left out, since the earlier manifest need not fit it.
	anyTarget := options.Options
	anyTarget.Target = ""
	source, err := manifest.Open(anyTarget, adapter.Spec)
	if err != nil {
		source, err = manifest.OpenUnparsed(anyTarget, adapter.Spec)
	}
	if err != nil {
		return nil, err
	}
	if source.Dir == "" {
		return nil, manifest.ErrNoProject
	}
	profile, err := source.ReadProfile()
	if err != nil {
		return nil, err
	}
	var output *manifest.Output
	if profile != nil {
		output = profile.Output(cmp.Or(options.Target, profile.Default))
	}
	// Without a manifest, only dbt's verdict tells whether the default var is an hour or a day.
	var tried string
	var failure error
	for _, grain := range []partition.Grain{partition.Hour, partition.Day} {
		command, err := parseCommand(source, options, grain)
		if err != nil {
			return nil, err
		}
		if command.String() == tried {
			break
		}
		tried = command.String()
		if err = parse(source, output, command); err == nil {
			return Open(options)
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

// parseCommand has the partition vars that the manifest knows, and those of models that are newer.
func parseCommand(source *manifest.Project, options Options, grain partition.Grain) (rewrite.Command, error) {
	declared := &manifest.Partitioned{}
	declared.Grain = partition.Year // the coarsest, so that a model's own spelling comes first
	declared.Vars, declared.Env = source.Detector.DeclaredBindings(grain)
	rewriter, err := rewrite.New(source, nil, append(source.Detector.Partitioned(), declared), rewrite.Settings{Now: options.Now, Getenv: os.LookupEnv})
	if err != nil {
		return rewrite.Command{}, err
	}
	return rewriter.ParseCommand(options.Target), nil
}
