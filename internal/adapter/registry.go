// Package adapter is the registry of warehouses. All that dbtpart knows of each is in its folder below.
package adapter

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/adapter/bigquery"
	"github.com/dbtpart/dbtpart/internal/adapter/databricks"
	"github.com/dbtpart/dbtpart/internal/adapter/duckdb"
	"github.com/dbtpart/dbtpart/internal/adapter/postgres"
	"github.com/dbtpart/dbtpart/internal/adapter/redshift"
	"github.com/dbtpart/dbtpart/internal/adapter/snowflake"
	"github.com/dbtpart/dbtpart/internal/adapter/spark"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Adapter is one warehouse: its facts, its writes and its sessions.
type Adapter struct {
	Spec      *warehouse.Spec
	Writer    *render.Writer
	Connector *conn.Connector
}

var registry = []Adapter{
	{postgres.Spec, postgres.Writer, postgres.Connector},
	{duckdb.Spec, duckdb.Writer, duckdb.Connector},
	{snowflake.Spec, snowflake.Writer, snowflake.Connector},
	{bigquery.Spec, bigquery.Writer, bigquery.Connector},
	{redshift.Spec, redshift.Writer, redshift.Connector},
	{databricks.Spec, databricks.Writer, databricks.Connector},
	leftToDbt(spark.Spec),
}

func leftToDbt(spec *warehouse.Spec) Adapter {
	return Adapter{spec, &render.Writer{Spec: spec}, &conn.Connector{Spec: spec}}
}

// All returns the adapters that have a folder.
func All() []Adapter { return slices.Clone(registry) }

// For returns the adapter of a dbt adapter type. One that has no folder leaves everything to dbt.
func For(name string) Adapter {
	for _, adapter := range registry {
		if adapter.Spec.Name == name {
			return adapter
		}
	}
	return leftToDbt(warehouse.Unknown(name))
}

// Spec is the warehouse.Lookup of the registry.
func Spec(name string) *warehouse.Spec { return For(name).Spec }
