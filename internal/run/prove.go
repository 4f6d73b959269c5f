package run

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/rewrite"
)

// checkFolder, under dbt's target path, keeps what dbt compiled for the last run.
const checkFolder = ".dbtpart-check"

// prove holds each model's SQL to dbt's before any of it runs. Where the
// manifest cannot show that they agree, dbt compiles the models into a folder of ours.
func (s *session) prove(ctx context.Context) error {
	doubtful := s.doubtfulModels()
	if len(doubtful) == 0 {
		return nil
	}
	folder := filepath.Join(s.project.TargetDir, checkFolder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer lock.Close()

	words := []string{"compile", "--select"}
	// The new manifest replaces the user's, so it must also confirm the models that that one did.
	for _, model := range s.partitionedModels() {
		if s.probe(model).Route != rewrite.Dbt {
			words = append(words, s.project.Selector(model.Node))
		}
	}
	// The same manifest, vars and models need not be compiled again, as long as the check still passes.
	original, keyFile := s.project, filepath.Join(folder, "key")
	key := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, original.InvocationID, original.Rewriter.Command(words, nil, partition.Window{}))))
	if earlier, _ := os.ReadFile(keyFile); string(earlier) == key && s.useCompiled(ctx, original, folder) == nil && len(s.doubtfulModels()) == 0 {
		return nil
	}
	if err := s.dbt.Available(); err != nil {
		return fmt.Errorf("the SQL of %s must be checked against dbt's before it runs (%s), and %w", doubtful[0].Label, doubtful[0].Check().Reason, err)
	}
	s.note(fmt.Sprintf("dbt compiles %s, to check the SQL before it runs", names(doubtful)))
	_ = os.Remove(keyFile)
	window, err := plan.LastWindow(original, doubtful[0], s.Range)
	if err == nil {
		err = s.runDbt(ctx, original.Rewriter.Command(words, doubtful[0].Partitioned, window), folder)
	}
	if err == nil {
		err = s.useCompiled(ctx, original, folder)
	}
	if err != nil {
		return fmt.Errorf("dbt could not compile the models, so nothing was changed: %w", err)
	}
	s.unproven = map[*project.Model]string{}
	for _, model := range s.doubtfulModels() {
		if sql := s.probe(model); sql.Route == rewrite.Evaluated {
			s.unproven[model] = "its SQL could not be checked against dbt's: " + model.Check().Reason
		}
	}
	return os.WriteFile(keyFile, []byte(key), 0o666)
}

func (s *session) useCompiled(ctx context.Context, original *project.Project, folder string) error {
	project, err := original.Reopen(func(options *project.Options) {
		options.ProjectDir, options.Manifest, options.Target = original.Dir, filepath.Join(folder, "manifest.json"), s.output.Name
	})
	if err != nil {
		return err
	}
	return s.use(ctx, project)
}

// doubtfulModels would run SQL of ours that the manifest does not confirm.
func (s *session) doubtfulModels() (doubtful []*project.Model) {
	for _, model := range s.graph.Models {
		if model.Partitioned != nil && model.Check().Outcome != rewrite.Equal && s.probe(model).Route != rewrite.Dbt {
			doubtful = append(doubtful, model)
		}
	}
	return doubtful
}

// probe compiles a model's newest partition. An error shows again when that partition runs.
func (s *session) probe(model *project.Model) *project.SQL {
	window, _ := plan.LastWindow(s.project, model, s.Range)
	sql, _ := model.Compile(project.Request{Window: window})
	return sql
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
