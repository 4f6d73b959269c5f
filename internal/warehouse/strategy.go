package warehouse

import "slices"

// dbt's names for the incremental strategies.
const (
	Append          = "append"
	DeleteInsert    = "delete+insert"
	InsertOverwrite = "insert_overwrite"
	Merge           = "merge"
	Microbatch      = "microbatch"
	ReplaceWhere    = "replace_where"
)

// Effect is what a write does with the rows that its table already has.
type Effect int

// The effects. Nothing may be assumed of an Undeclared one.
const (
	Undeclared         Effect = iota
	AddsRows                  // it removes none, so a rerun doubles its own
	ReplacesKeys              // it deletes those whose key it writes
	UpdatesKeys               // it updates those whose key it writes
	ReplacesWindow            // it deletes those of its batch
	ReplacesPartitions        // it deletes those of each physical partition that it writes to
	ReplacesListed            // it deletes those that its config names
	ReplacesTable
)

// MatchesKeys reports whether the write finds the old rows by their key.
func (e Effect) MatchesKeys() bool { return e == ReplacesKeys || e == UpdatesKeys }

// KeepsRowsWhenEmpty reports whether a write without rows leaves the partition's old rows in place.
func (e Effect) KeepsRowsWhenEmpty() bool {
	return e.MatchesKeys() || e == ReplacesPartitions || e == AddsRows
}

// Strategy is an incremental strategy, and its effect under each config.
type Strategy struct {
	Name   string
	Effect Effect
	// When one of the configs IfSet is set, the effect is Then.
	IfSet []string
	Then  Effect
}

// The strategies that mean the same wherever they exist.
var (
	AppendStrategy       = Strategy{Name: Append, Effect: AddsRows}
	DeleteInsertStrategy = Strategy{Name: DeleteInsert, Effect: AddsRows, IfSet: []string{"unique_key"}, Then: ReplacesKeys}
	MergeStrategy        = Strategy{Name: Merge, Effect: AddsRows, IfSet: []string{"unique_key"}, Then: UpdatesKeys}
	MicrobatchStrategy   = Strategy{Name: Microbatch, Effect: ReplacesWindow}
	ReplaceWhereStrategy = Strategy{Name: ReplaceWhere, Effect: AddsRows, IfSet: []string{"predicates", "incremental_predicates"}, Then: ReplacesListed}
)

// Strays is what a microbatch's write does with a row that lies outside its batch.
type Strays int

// The fates of such a row.
const (
	StraysInserted Strays = iota + 1
	StraysMerged
	StraysDropped
	StraysRejected
	StraysOverwrite // it replaces the physical partition that holds it
)

// Writes says how the warehouse's writes behave.
type Writes struct {
	// Strategies are the built-in ones that dbt's adapter accepts.
	Strategies []Strategy
	// KeyedDefault and KeylessDefault are the default strategies, with and without a unique_key.
	KeyedDefault, KeylessDefault string
	// NoCustomStrategies is set where a project cannot add one.
	NoCustomStrategies bool

	// Batch is the condition for a batch's rows, as the write spells it.
	Batch  Comparison
	Strays Strays
	// Concurrent is set where two writes to different rows of a table do not conflict.
	Concurrent bool
	// PartitionByHasType is set where the config partition_by gives its column's type.
	PartitionByHasType bool
	// FilterRequiredBy names the config, if there is one, under which a query of the table must filter it.
	FilterRequiredBy string

	// WideTransactions is set where one transaction may write to all the tables of a target.
	WideTransactions bool
	// HasIndexes is set where the ledger needs indexes to be read quickly.
	HasIndexes bool

	// BlockedSessions, if set, is a query for the sessions that wait for this one's locks. It is for a warehouse
	// where each statement sees what others have committed, so that a partition may be staged before its turn.
	BlockedSessions string
	// DeferFlush, if set, lets a transaction commit without waiting for the disk. Flush then waits for all of them.
	DeferFlush, Flush string
}

// Config is a node's config, as JSON values.
type Config = map[string]any

// IsSet is Python's truth test, which is how dbt's macros read most configs.
func IsSet(value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case bool:
		return v
	case float64:
		return v != 0
	case string:
		return v != ""
	case []any:
		return len(v) > 0
	case map[string]any:
		return len(v) > 0
	}
	return true
}

// Strategy returns a model's incremental strategy, or else the adapter's default.
func (s *Spec) Strategy(config Config) string {
	if name, _ := config["incremental_strategy"].(string); name != "" && name != "default" {
		return name
	}
	if IsSet(config["unique_key"]) {
		return s.Writes.KeyedDefault
	}
	return s.Writes.KeylessDefault
}

// StrategyNames returns the names of the built-in strategies.
func (s *Spec) StrategyNames() []string {
	names := make([]string, len(s.Writes.Strategies))
	for i, strategy := range s.Writes.Strategies {
		names[i] = strategy.Name
	}
	return names
}

// HasStrategy reports whether a strategy is built in.
func (s *Spec) HasStrategy(name string) bool {
	return slices.ContainsFunc(s.Writes.Strategies, func(strategy Strategy) bool { return strategy.Name == name })
}

// Effect returns what a model's strategy does with old rows.
func (s *Spec) Effect(config Config) Effect {
	name := s.Strategy(config)
	for _, strategy := range s.Writes.Strategies {
		switch {
		case strategy.Name != name:
		case slices.ContainsFunc(strategy.IfSet, func(key string) bool { return IsSet(config[key]) }):
			return strategy.Then
		default:
			return strategy.Effect
		}
	}
	return Undeclared
}

// ReplacesTable reports whether each write of a model drops every other partition.
func (s *Spec) ReplacesTable(config Config) bool {
	return config["materialized"] != "incremental" || config["full_refresh"] == true || s.Effect(config) == ReplacesTable
}
