package output

import (
	"errors"

	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
)

// List describes the selected models, with the route of the newest partition in
// span. The error lists the models that have none; they are described too.
func List(p *project.Project, span partition.Range) ([]Description, error) {
	models, err := p.Selected()
	if models == nil {
		return []Description{}, err
	}
	descriptions, problems := make([]Description, len(models)), make([]error, len(models))
	_ = parallel.For(len(models), func(i int) error {
		outcome := Outcome{err: models[i].Partitioned.Err}
		if outcome.err == nil {
			window, err := plan.LastWindow(p, models[i], span)
			outcome.err = err
			if err == nil {
				outcome = outcomeOf(models[i].Compile(project.Request{Window: window}))
			}
		}
		descriptions[i], problems[i] = Describe(p, models[i], outcome), outcome.err
		descriptions[i].Watched, descriptions[i].Unwatched = describeInputs(models[i])
		for _, test := range models[i].Tests() {
			descriptions[i].Tests = append(descriptions[i].Tests, describeTest(test))
		}
		return nil
	})
	return descriptions, errors.Join(problems...)
}
