package manifest

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// DefaultVar is the var that names the partition unless a model declares others.
const DefaultVar = "target_partition"

// DefaultRunAtColumn is the column in which models stamp the time of their run.
const DefaultRunAtColumn = "_last_dbt_run_at"

// Binding gives a var or an environment variable its value in each partition.
type Binding struct {
	Name   string
	Format partition.Format
}

// Partitioned is a model that is built one window at a time.
type Partitioned struct {
	*Node
	partition.Schedule
	Reach       *Reach
	Column      string // "" when it cannot be told
	Vars, Env   []Binding
	Reads       map[*Node]partition.Margin
	Writes      *partition.Margin // nil when the model may write anywhere
	RunAtColumn string
	Batchable   bool // one query over several partitions gives the rows of each
	Repeatable  bool // its own hook or strategy clears a partition, where that cannot be measured
	// Keep is how much history it has; zero for all. Watch is how far back a scheduled run looks for late rows; nil for the default.
	Keep  partition.Age
	Watch *partition.Age
	// Err says what the model must declare before it can be compiled.
	Err error
}

// MainInput names the var or environment variable that best stands for the
// partition of a var-driven model: one that it reads, and that says where the window starts.
func (model *Partitioned) MainInput() string {
	rank := func(binding Binding) (rank int) {
		if slices.Contains(model.Reach.Vars, binding.Name) || slices.Contains(model.Reach.Envs, binding.Name) {
			rank += 2
		}
		if binding.Format.NamesStart() {
			rank++
		}
		return rank
	}
	return slices.MaxFunc(slices.Concat(model.Vars, model.Env), func(a, b Binding) int { return rank(a) - rank(b) }).Name
}

// Reschedule takes a microbatch's lookback and begin from config() as it comes
// out now, where the manifest has them as they came out under dbt's last vars.
func (model *Partitioned) Reschedule(config *jinja.Dict, withBegin bool) {
	if lookback, ok := at(config, "lookback").(jinja.Int); ok {
		model.Lookback = int(lookback)
	}
	if begin, err := parseBegin(text(at(config, "begin"))); err == nil && withBegin {
		model.Begin = begin
	}
}
