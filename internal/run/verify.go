package run

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/rewrite"
)

// checkFolder, under dbt's target path, keeps what dbt compiled for the last few selections, so that jobs can take turns.
const (
	checkFolder = ".dbtpart-check"
	keptChecks  = 8
)

// verify holds each model's SQL to dbt's before any of it runs. Where the
// manifest cannot show that they agree, dbt compiles the models into a folder of ours.
// It returns the models that could not be checked even so, with the reason.
func verify(ctx context.Context, c *call) (unverified map[*project.Model]string, err error) {
	doubtful := doubtfulModels(c)
	if len(doubtful) == 0 {
		return unverified, nil
	}
	checks := filepath.Join(c.project.TargetDir, checkFolder)
	if err := os.MkdirAll(checks, 0o777); err != nil {
		return unverified, err
	}
	lock := flock.New(filepath.Join(checks, "lock"))
	if _, err := lock.TryLockContext(ctx, conn.LockPoll); err != nil {
		return unverified, err
	}
	defer lock.Close()

	words := []string{"compile", "--select"}
	// The new manifest replaces the user's, so it must also confirm the models that that one did.
	for _, model := range c.graph.Partitioned() {
		if c.newestSQL(model).Route != rewrite.Dbt {
			words = append(words, c.project.Selector(model.Node))
		}
	}
	folder := filepath.Join(checks, fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, words))))
	// The same manifest, vars and models need not be compiled again, as long as the check still passes.
	original, keyFile := c.project, filepath.Join(folder, "key")
	key := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, original.InvocationID, original.Rewriter.Command(words, nil, partition.Window{}))))
	if earlier, _ := os.ReadFile(keyFile); string(earlier) == key && useCompiled(ctx, c, original, folder) == nil && len(doubtfulModels(c)) == 0 {
		return unverified, nil
	}
	if err := dbtcli.Available(); err != nil {
		return unverified, fmt.Errorf("the SQL of %s must be checked against dbt's before it runs (%s), and %w", doubtful[0].Label, doubtful[0].Check().Reason, err)
	}
	c.journal.note(fmt.Sprintf("dbt compiles %s, to check the SQL before it runs", names(doubtful)))
	_ = os.Remove(keyFile)
	dropOldChecks(checks)
	window, err := plan.LastWindow(original, doubtful[0], c.options.Range)
	if err == nil {
		err = c.dbt.run(ctx, original.Rewriter.Command(words, doubtful[0].Partitioned, window), folder)
	}
	if err == nil {
		err = useCompiled(ctx, c, original, folder)
	}
	if err != nil {
		return unverified, fmt.Errorf("dbt could not compile the models, so nothing was changed: %w", err)
	}
	unverified = map[*project.Model]string{}
	for _, model := range doubtfulModels(c) {
		if sql := c.newestSQL(model); sql.Route == rewrite.Evaluated {
			unverified[model] = "its SQL could not be checked against dbt's: " + model.Check().Reason
		}
	}
	return unverified, os.WriteFile(keyFile, []byte(key), 0o666)
}

// dropOldChecks makes room for one more.
func dropOldChecks(checks string) {
	entries, _ := os.ReadDir(checks) // what is left only takes space
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range folders[min(len(folders), keptChecks-1):] {
		_ = os.RemoveAll(filepath.Join(checks, old.Name()))
	}
}

func useCompiled(ctx context.Context, c *call, original *project.Project, folder string) error {
	project, err := original.Reopen(func(options *project.Options) {
		options.ProjectDir, options.Manifest, options.Target = original.Dir, filepath.Join(folder, "manifest.json"), c.target.Output.Name
	})
	if err != nil {
		return err
	}
	return c.use(ctx, project)
}

// doubtfulModels would run SQL of ours that the manifest does not confirm.
func doubtfulModels(c *call) (doubtful []*project.Model) {
	for _, model := range c.graph.Models {
		if model.Partitioned != nil && model.Check().Outcome != rewrite.Equal && c.newestSQL(model).Route != rewrite.Dbt {
			doubtful = append(doubtful, model)
		}
	}
	return doubtful
}

func names(models []*project.Model) string {
	if len(models) > 3 {
		return fmt.Sprintf("%d models", len(models))
	}
	var labels []string
	for _, model := range models {
		labels = append(labels, model.Label)
	}
	return strings.Join(labels, ", ")
}
