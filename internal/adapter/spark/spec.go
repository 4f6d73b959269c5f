// Package spark is all that dbtpart knows of Spark.
package spark

import (
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes Spark and dbt-spark.
// It has no writes, so dbt builds every partition.
var Spec = &warehouse.Spec{
	Name: "spark", Title: "Spark",
	Dialect: sqltext.Dialect{
		Features: sqltext.ContinuedComments | sqltext.BacktickNames | sqltext.DoubleQuotedStrings | sqltext.BackslashEscapes |
			sqltext.RawStrings | sqltext.NoBitStrings | sqltext.DollarQuotes | sqltext.DollarTags | sqltext.Substitution |
			sqltext.RareSpaces | sqltext.NumberSuffixes | sqltext.Minus | sqltext.UnreservedSetOperators | sqltext.CastTypeParameters |
			sqltext.SemiJoins | sqltext.UnstableMergedColumns,
		Case: sqltext.IgnoresCase,
	},
	Writes: warehouse.Writes{
		Strategies:   []warehouse.Strategy{warehouse.AppendStrategy, InsertOverwrite, warehouse.MergeStrategy},
		KeyedDefault: "default", KeylessDefault: "default",
	},
}

// InsertOverwrite replaces the whole of a table that is neither partitioned nor clustered.
var InsertOverwrite = warehouse.Strategy{
	Name: warehouse.InsertOverwrite, Effect: warehouse.ReplacesTable,
	IfSet: []string{"partition_by", "liquid_clustered_by"}, Then: warehouse.ReplacesPartitions,
}
